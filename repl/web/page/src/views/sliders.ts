// The panel of sliders on the priors' arguments and the amount of data.
import { coalesceCalls, createButton, createElement, setAttributes } from "../dom";
import type { QueryReply, Report, Slider } from "../protocol";
import type { Session } from "../session";
import { PlotFigure } from "./plot";
import { renderReport } from "./report";
import { getPlainText, renderSpans } from "./spans";

/** Typesetting takes longer than a frame, so the text waits until a slider has rested this long. */
const TEXT_DELAY_MILLISECONDS = 80;
/** How many positions ahead of a moving slider are computed, so that no frame waits for its plot. */
const PREFETCH_COUNT = 4;
/** A model that takes longer for a plot is not prefetched, since a wrong guess delays the next. */
const MAX_PREFETCH_MILLISECONDS = 40;
/** The same limit for the first plot, which also waits for the browser to compile its code. */
const MAX_FIRST_PLOT_MILLISECONDS = 250;
const MAX_CACHED_REPLIES = 200;

type SliderReply = QueryReply<"sliders">;

export class SliderPanel {
  readonly title = "Sliders";
  private readonly plot = new PlotFigure();
  private readonly text = createElement("div");
  private textTimer = 0;
  private readonly controls = createElement("div", "sliders");
  readonly element = createElement(
    "div",
    "",
    this.controls,
    this.plot.element,
    this.text,
    createElement("p", "note", "The sliders leave your model as it is."),
    createButton("", "Reset the sliders", () => this.refresh()),
  );
  private rows: { input: HTMLInputElement; value: HTMLElement; shown: string }[] = [];
  /** The x axis of the unchanged model, kept so that the curves move and the axis does not. */
  private window: number[] | undefined;
  private isStale = true;
  private positions: number[] = [];
  /** The last change of `positions`. */
  private steps: number[] = [];
  private isModelFast = false;
  /** The replies for the current model, by their positions. */
  private readonly replies = new Map<string, SliderReply>();
  private readonly update = coalesceCalls(() =>
    this.isStale ? this.fetchControls() : this.fetchPlots(),
  );

  constructor(private readonly session: Session) {
    this.plot.element.hidden = true;
  }

  /** Returns every slider to the value in the current model. */
  refresh(): Promise<void> {
    this.isStale = true;
    this.replies.clear();
    return this.update();
  }

  private async fetchControls(): Promise<void> {
    this.isStale = false;
    const start = performance.now();
    const reply = await this.session.kernel.query("sliders", { positions: [], window: undefined });
    this.window = reply.window;
    this.createControls(reply.sliders ?? []);
    this.positions = this.readPositions();
    this.showReply(reply, 0);
    if (this.isStale || reply.document.error) return;
    this.replies.set(String(this.positions), reply);
    // Prefetching for the first slider also compiles the code that any drag needs.
    this.steps = [1];
    this.isModelFast = performance.now() - start < MAX_FIRST_PLOT_MILLISECONDS;
    void this.update();
  }

  private readPositions(): number[] {
    return this.rows.map(({ input }) => input.valueAsNumber);
  }

  private handleInput(): void {
    const positions = this.readPositions();
    this.steps = positions.map((position, k) => position - (this.positions[k] ?? position));
    this.positions = positions;
    const reply = this.replies.get(String(positions));
    if (reply) this.showReply(reply);
    void this.update();
  }

  /** Returns the present positions or, once they have a reply, the next that the sliders may take. */
  private findMissingPositions(): number[] | undefined {
    const length = this.isModelFast ? 1 + PREFETCH_COUNT : 1;
    return Array.from({ length }, (_, stepCount) =>
      this.rows.map(({ input }, k) => {
        const position = (this.positions[k] ?? 0) + stepCount * (this.steps[k] ?? 0);
        return Math.max(0, Math.min(position, Number(input.max)));
      }),
    ).find((positions) => !this.replies.has(String(positions)));
  }

  private async fetchPlots(): Promise<void> {
    if (this.replies.size > MAX_CACHED_REPLIES) this.replies.clear();
    for (let positions = this.findMissingPositions(); positions;) {
      const key = String(positions);
      const isPrefetch = key !== String(this.positions);
      const start = performance.now();
      const reply = await this.session.kernel.query("sliders", { positions, window: this.window });
      if (this.isStale) return;
      this.isModelFast = performance.now() - start < MAX_PREFETCH_MILLISECONDS;
      const currentKey = String(this.positions);
      // A slider that outruns the worker shows the latest plot that is not ahead of it.
      if (key === currentKey || !(isPrefetch || this.replies.has(currentKey)))
        this.showReply(reply);
      if (reply.document.error?.isInterrupt) return;
      this.replies.set(key, reply);
      positions = this.findMissingPositions();
    }
  }

  private showReply(
    { sliders = [], document }: SliderReply,
    textDelay = TEXT_DELAY_MILLISECONDS,
  ): void {
    for (const [index, slider] of sliders.entries()) this.showValue(index, slider);
    const plot = document.blocks.find((block) => block.kind === "plot");
    this.plot.element.hidden = !plot;
    if (plot) this.plot.draw(plot.svg);
    this.element.classList.toggle("without-sliders", sliders.length === 0);
    this.text.classList.add("outdated");
    clearTimeout(this.textTimer);
    this.textTimer = setTimeout(() => this.showText(document), textDelay);
  }

  private showText(report: Report): void {
    const { error, blocks } = report;
    this.text.classList.remove("outdated");
    this.text.replaceChildren(
      error && this.rows.length === 0
        ? createElement("p", "", ...renderSpans([...error.message, " ", ...error.hint]))
        : renderReport({ ...report, blocks: blocks.filter(({ kind }) => kind !== "plot") }),
    );
  }

  private showValue(index: number, slider: Slider): void {
    const row = this.rows[index];
    const text = getPlainText(slider.value);
    if (!row || row.shown === text) return;
    row.shown = text;
    row.value.textContent = text;
    row.input.setAttribute("aria-valuetext", text);
  }

  private createControls(sliders: Slider[]): void {
    this.controls.replaceChildren();
    this.rows = sliders.map(({ label, position, maxPosition }) => {
      const input = setAttributes(createElement("input"), {
        type: "range",
        max: maxPosition,
        value: position,
        "aria-label": getPlainText(label),
      });
      input.addEventListener("input", () => this.handleInput());
      const value = createElement("span", "slider-value");
      this.controls.append(createElement("span", "", ...renderSpans(label)), input, value);
      return { input, value, shown: "" };
    });
  }
}
