// Shows one report of the library.
import { createButton, createElement } from "../dom";
import type { Block, MarkedLine, Report, ReportError, Span } from "../protocol";
import { renderMath } from "./math";
import { PlotFigure } from "./plot";
import { getPlainText, makeScrollable, renderSpans } from "./spans";
import { addStepControls, renderSteps } from "./steps";

/** Receives the `reply` of a choice that is clicked. */
export type ReplyHandler = (reply: string) => void;

const VERDICT_LABELS: Record<string, string> = {
  correct: "✓ correct",
  incorrect: "✗ incorrect",
  follows: "→ follows from the line above",
  unreadable: "? could not be read",
};

export function renderInput(prompt: string, text: string): HTMLElement {
  const label = createElement("span", "input-prompt", prompt);
  return createElement("p", "input", label, createElement("code", "", text));
}

function renderMarkedLine({ verdict, text, latex }: MarkedLine): HTMLElement {
  const line = latex ? renderMath(latex, text, true) : createElement("code", "", text);
  const row = createElement(
    "li",
    "",
    makeScrollable(createElement("div", "", line)),
    createElement("span", "verdict", VERDICT_LABELS[verdict] ?? "? not decided"),
  );
  row.setAttribute("data-verdict", verdict);
  return row;
}

function renderTable([header = [], ...rows]: Span[][][]): HTMLElement {
  const table = createElement("table");
  const renderRow = (cells: Span[][], isHeader: boolean): HTMLElement =>
    createElement(
      "tr",
      "",
      ...cells.map((spans) =>
        createElement(isHeader && spans.length > 0 ? "th" : "td", "", ...renderSpans(spans)),
      ),
    );
  if (getPlainText(header.flat())) table.createTHead().append(renderRow(header, true));
  table.createTBody().append(...rows.map((cells) => renderRow(cells, false)));
  return makeScrollable(createElement("div", "table", table));
}

function renderParagraph(
  { kind, spans, reply }: Extract<Block, { spans: Span[] }>,
  onReply: ReplyHandler,
): HTMLElement | null {
  if (!getPlainText(spans).trim()) return null;
  const content = renderSpans(spans, kind === "result");
  if (reply !== undefined) return createButton("choice", content, () => onReply(reply));
  return makeScrollable(createElement(kind === "heading" ? "h2" : "p", kind, ...content));
}

function renderError({ message, hint, location, origin, isInterrupt }: ReportError): HTMLElement {
  const element = createElement("div", isInterrupt ? "interrupt" : "error");
  if (origin && !isInterrupt) element.append(createElement("p", "note", origin));
  if (location) {
    const cause = createElement("mark", "", location.cause || " ");
    element.append(createElement("pre", "", location.before, cause, location.after));
  }
  const label = isInterrupt ? "" : createElement("strong", "", "Error: ");
  element.append(createElement("p", "", label, ...renderSpans(message)));
  if (hint.length > 0) element.append(createElement("p", "", ...renderSpans(hint)));
  return element;
}

/** Returns the steps of `list` folded away, after `steps off`, with the last formula showing. */
function foldSteps(list: HTMLElement): HTMLElement {
  const conclusion = list.lastElementChild?.querySelector(".step-math")?.cloneNode(true) ?? "";
  const details = createElement("details", "", createElement("summary", "", "Steps"), list);
  return createElement("div", "", details, conclusion);
}

export function renderReport(report: Report, onReply: ReplyHandler = () => {}): HTMLElement {
  const element = createElement("div", "report");
  let stepCount = 0;
  const renderBlock = (block: Block): HTMLElement | null => {
    switch (block.kind) {
      case "code":
        return makeScrollable(createElement("pre", "", block.code));
      case "table":
        return renderTable(block.rows);
      case "plot":
        return new PlotFigure().draw(block.svg);
      case "working":
        return createElement("ol", "working", ...block.lines.map(renderMarkedLine));
      case "steps": {
        if (block.steps.length === 0) return null;
        const list = renderSteps(block.steps, "", stepCount + 1);
        stepCount += block.steps.length;
        return report.stepMode === "off" ? foldSteps(list) : list;
      }
      default:
        return renderParagraph(block, onReply);
    }
  };
  if (report.echo !== null) element.append(renderInput("priori>", report.echo));
  element.append(...report.blocks.flatMap((block) => renderBlock(block) ?? []));
  if (report.error) element.append(renderError(report.error));
  addStepControls(element, report.stepMode === "pause");
  return element;
}
