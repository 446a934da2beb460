// Connects the web page to a session. The messages are listed in docs/browser.md.
#pragma once

// Creates a session and answers the page's requests until the bridge returns NULL.
void serve_page(void);
