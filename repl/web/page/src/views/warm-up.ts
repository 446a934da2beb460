// Prepares the page for its first report, while the worker computes it.
import { getElement } from "../dom";
import type { Report } from "../protocol";
import { renderReport } from "./report";

const FORMULA = { latex: "f'(y_i) \\sim \\log \\frac{1}{\\theta^{-2}}, \\ldots", text: "" };
const STEP = { text: ["a"], math: [], reason: ["a"], details: [] };
const SAMPLE: Report = {
  echo: "a",
  stepMode: "all",
  blocks: [
    { kind: "note", spans: ["a"] },
    { kind: "steps", steps: [{ ...STEP, math: [FORMULA] }, STEP] },
  ],
  error: null,
};

/** Lays out a small report unseen, which compiles the typesetter and opens the fonts. */
export function warmUpReports(): void {
  const sample = renderReport(SAMPLE);
  getElement("transcript-end", HTMLElement).append(sample);
  sample.getBoundingClientRect();
  sample.remove();
}
