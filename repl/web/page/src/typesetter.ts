// Loads Temml and the font while the worker runs its first request.
import type Temml from "temml";

/** Undefined until `typesetterLoading` resolves, and after it if the download failed. */
export let temml: typeof Temml | undefined;

async function loadTypesetter(): Promise<void> {
  await moduleLoading;
  // If either download fails, formulas are still shown: in another font, or as text.
  document.fonts.load("1em CommonMath").catch(() => {});
  temml = (await import(new URL("temml.js", location.href).href).catch(() => null))?.default;
}

export const typesetterLoading = loadTypesetter();
