// The font of reports. The page loads the characters that priori itself
// writes; a browser fetches the whole font, which is ten times as large, only for any other.
import fs from "node:fs";
// @ts-expect-error The package has no type declarations.
import subsetFont from "subset-font";

const COMMON_RANGES = [
  [0x20, 0x7e], // ASCII
  [0x391, 0x3c9], // Greek
  [0x1d434, 0x1d467], // italic Latin
  [0x1d6e2, 0x1d71b], // italic Greek
];
const COMMON_SYMBOLS = "\u00a0\u2009\u202f\u2061ϕϑϵℎℓℝ−×·⋅∗⁄∕±∝∼≈≠≤≥≡→⇒∞∑∏∫√∂′″∈∣…⋯⌊⌋–—‘’“”ˆ‾¯˜";

function listCommonCharacters() {
  const codePoints = COMMON_RANGES.flatMap(([first = 0, last = 0]) =>
    Array.from({ length: last - first + 1 }, (_, index) => first + index),
  );
  return String.fromCodePoint(...codePoints) + COMMON_SYMBOLS;
}

/**
 * Returns the WOFF2 font at `path` with only the common characters.
 * @param {string} path
 * @returns {Promise<Uint8Array>}
 */
export function selectCommonCharacters(path) {
  const options = { targetFormat: "woff2", noHinting: true };
  return subsetFont(fs.readFileSync(path), listCommonCharacters(), options);
}
