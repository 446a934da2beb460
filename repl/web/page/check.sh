#!/bin/sh
# usage: npm run check -- SITE_DIRECTORY
# Runs the formatter, the linter and the type checker, and then tests the site in Chromium.
set -eu
PRIORI_SITE=$(cd "${INIT_CWD:-.}" && cd "${1:?usage: npm run check -- SITE_DIRECTORY}" && pwd)
export PRIORI_SITE
npm run lint
node --test-reporter=spec tests/all.mjs
