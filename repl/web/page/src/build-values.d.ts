// What build.mjs supplies to the scripts.

/** The two parts of the module. Their names have a hash, so that two builds are never joined. */
declare const START_MODULE_URL: string;
declare const DEFERRED_MODULE_URL: string;

/** Emscripten's priori.js. */
declare module "priori-module" {
  export default function createModule<Module>(options: object): Promise<Module>;
}
