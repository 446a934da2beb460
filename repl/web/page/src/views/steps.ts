// Shows derivations, with `why` on a click and the option of revealing one step at a time.
import { createButton, createElement, setAttributes } from "../dom";
import type { Step } from "../protocol";
import { makeScrollable, renderSpans } from "./spans";

function createWhyButton(step: Step, label: string, row: HTMLElement): HTMLElement {
  let explanation: HTMLElement | null = null;
  const button = createButton("quiet why", "why", () => {
    if (explanation) explanation.remove();
    explanation = explanation ? null : createElement("div", "explanation");
    if (step.reason.length > 0)
      explanation?.append(createElement("p", "", ...renderSpans(step.reason)));
    if (step.details.length > 0) explanation?.append(renderSteps(step.details, `${label}.`, 1));
    if (explanation) row.append(explanation);
    button.setAttribute("aria-expanded", String(explanation !== null));
  });
  return setAttributes(button, { "aria-expanded": "false", "aria-label": `why, step ${label}` });
}

/** Returns the list of `steps`, numbered from `firstNumber` after `prefix`. */
export function renderSteps(steps: Step[], prefix: string, firstNumber: number): HTMLElement {
  const rows = steps.map((step, index) => {
    const label = `${prefix}${firstNumber + index}`;
    const row = createElement(
      "li",
      "step",
      createElement("span", "step-number", label),
      createElement("div", "step-text", ...renderSpans(step.text)),
      makeScrollable(createElement("div", "step-math", ...renderSpans(step.math, true))),
    );
    if (step.reason.length > 0 || step.details.length > 0)
      row.append(createWhyButton(step, label, row));
    return row;
  });
  return createElement("ol", "steps", ...rows);
}

function listSteps(report: HTMLElement): HTMLElement[] {
  return [...report.querySelectorAll<HTMLElement>(":scope > .steps > .step")];
}

/** Hides the steps of `report` after the first `count`, and every block that follows them. */
function revealSteps(report: HTMLElement, count: number): void {
  const steps = listSteps(report);
  const lastList = count < steps.length ? steps[count - 1]?.parentElement : null;
  for (const [index, step] of steps.entries()) step.hidden = index >= count;
  let isHidden = false;
  for (const block of report.querySelectorAll<HTMLElement>(":scope > :not(.step-controls)")) {
    block.hidden = isHidden;
    isHidden ||= block === lastList;
  }
}

/** Adds the buttons that step through `report`, and starts doing so if `isPaused`. */
export function addStepControls(report: HTMLElement, isPaused: boolean): void {
  const total = listSteps(report).length;
  if (total < 2) return;
  let count = total;
  const showSteps = (newCount: number): void => {
    count = newCount;
    revealSteps(report, count);
    next.textContent =
      count < total ? `Next step (${count + 1} of ${total})` : "One step at a time";
    next.className = count < total ? "next-step" : "quiet";
    if (document.activeElement === rest) next.focus();
    rest.hidden = count === total;
  };
  const next = createButton("", "", () => {
    showSteps(count < total ? count + 1 : 1);
    next.scrollIntoView({ block: "nearest" });
  });
  const rest = createButton("quiet", "Show all", () => showSteps(total));
  report.append(createElement("div", "step-controls", next, rest));
  showSteps(isPaused ? 1 : total);
}
