// Joins the two parts that split-module.mjs writes. The page's worker uses this file too.

/**
 * Instantiates `startModule`. Returns the exports that Emscripten needs, and `addDeferred`, which
 * adds the functions of the other part. If one of those is called earlier, `loadDeferred` must
 * return that part.
 * @param {WebAssembly.Module} startModule
 * @param {WebAssembly.Imports} imports
 * @param {() => WebAssembly.Module} loadDeferred
 */
export function instantiateStartModule(startModule, imports, loadDeferred) {
  let isJoined = false;
  /** @param {WebAssembly.Module} deferredModule */
  const addDeferred = (deferredModule) => {
    if (!isJoined) new WebAssembly.Instance(deferredModule, { primary: exports });
    isJoined = true;
  };
  const deferred = { load: () => addDeferred(loadDeferred()) };
  const { exports } = new WebAssembly.Instance(startModule, { ...imports, deferred });
  const publicExports = Object.entries(exports).filter(([name]) => !name.startsWith("%"));
  return { exports: Object.fromEntries(publicExports), addDeferred };
}
