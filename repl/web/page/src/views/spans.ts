// Shows prose with its mathematics.
import { type Child, createElement } from "../dom";
import type { Span } from "../protocol";
import { renderMath } from "./math";

export function renderSpans(spans: Span[], isDisplay = false): Child[] {
  return spans.map((span) => {
    if (typeof span === "string") return span;
    if ("code" in span) return createElement("code", "", span.code);
    return renderMath(span.latex, span.text, isDisplay);
  });
}

export function getPlainText(spans: Span[]): string {
  return spans
    .map((span) => (typeof span === "string" ? span : "code" in span ? span.code : span.text))
    .join("");
}

// Content that overflows must take the focus, so that the arrow keys can scroll it.
const overflowObserver = new ResizeObserver((entries) => {
  for (const { target } of entries)
    if (!target.isConnected) overflowObserver.unobserve(target);
    else if (target.scrollWidth > target.clientWidth) target.setAttribute("tabindex", "0");
    else target.removeAttribute("tabindex");
});

export function makeScrollable<Target extends HTMLElement>(element: Target): Target {
  element.classList.add("scrollable");
  overflowObserver.observe(element);
  return element;
}
