// Typesets LaTeX as MathML, which the browser lays out and a screen reader reads.
import type { Options } from "temml";
import { createElement } from "../dom";
import { temml } from "../typesetter";

// Without `trust`, Temml refuses \href, \includegraphics and the commands that set attributes.
const OPTIONS: Options = {
  trust: false,
  throwOnError: true,
  maxSize: [20, 300],
  maxExpand: 1000,
  wrap: "none",
  macros: { "\\ensuremath": "\\TextOrMath{$#1$}{#1}" },
};
/** A formula with fewer characters than this fits on a line of a phone. */
const MIN_BREAKABLE_LENGTH = 20;
/** WebKit wraps only between formulas. A screen reader reads one long formula more fluently. */
const CAN_WRAP_ROWS = CSS.supports("(display: math) or (-moz-appearance: none)");
const BREAK_PATTERN = /^[,;=<>≤≥≠≈∼∝→+−×⋅]$/;

/** Returns the items of the row `element`, with those of inner rows that have no tall brackets. */
function listRowItems(element: Element): Element[] {
  const isPlainRow =
    element.localName === "mrow" &&
    !element.hasAttributes() &&
    !element.querySelector(":scope > [stretchy=true]");
  return isPlainRow ? [...element.children].flatMap(listRowItems) : [element];
}

/**
 * Divides `math` into rows that end at an operator or a comma. Browsers do not break a formula, but
 * the style sheet wraps these rows. Temml's own option would keep a list in brackets on one line.
 */
function addBreakPoints(math: Element): void {
  const items = [...math.children].flatMap(listRowItems);
  math.replaceChildren();
  let row: Element | null = null;
  for (const item of items) {
    row ??= math.appendChild(document.createElementNS(math.namespaceURI, "mrow"));
    // A row of text and one operator would count as an operator, and lose its spacing.
    const hasOperand = row.querySelector(":scope > :not(mtext, mspace)");
    row.append(item);
    const isInfix = item.matches("mo:not([form=prefix])");
    if (hasOperand && isInfix && BREAK_PATTERN.test(item.textContent ?? "")) row = null;
  }
}

/** Moves each row of `math` after the first into a formula of its own. */
function separateRows(math: Element): void {
  for (const row of [...math.children].slice(1).reverse()) {
    const formula = math.cloneNode() as Element;
    formula.removeAttribute("alttext");
    formula.append(row);
    math.after(formula);
  }
}

/** Returns `latex` typeset, or `fallback` if Temml is missing or rejects it. */
export function renderMath(latex: string, fallback: string, isDisplay = false): HTMLElement {
  const element = createElement("span", "math");
  try {
    temml?.render(latex, element, OPTIONS);
  } catch {
    element.replaceChildren();
  }
  const math = element.querySelector("math");
  if (!math) return createElement("span", "untypeset", fallback);
  math.setAttribute("alttext", latex);
  if (isDisplay) math.setAttribute("displaystyle", "true");
  if ((math.textContent ?? "").length >= MIN_BREAKABLE_LENGTH) {
    addBreakPoints(math);
    if (!CAN_WRAP_ROWS) separateRows(math);
  }
  return element;
}
