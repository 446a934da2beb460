// Connects the session to the parts of the page.
import { createButton, getElement } from "./dom";
import { followLink, readLink } from "./links";
import type { Progress, Report } from "./protocol";
import { Session, type SessionView } from "./session";
import { BilliardsPanel } from "./views/billiards";
import { openDialog } from "./views/dialog";
import { FileManager } from "./views/files";
import { Panel } from "./views/panel";
import { Prompt } from "./views/prompt";
import { showPromptLabel } from "./views/prompt-label";
import { showShareDialog, showWorksheets } from "./views/saved-work";
import { SliderPanel } from "./views/sliders";
import { Transcript } from "./views/transcript";
import { activateExamples, renderCatalogue } from "./views/welcome";
import {
  createWorksheet,
  type Entry,
  getTabWorksheetId,
  loadWorksheet,
  type Worksheet,
} from "./worksheets";

/** Returns the worksheet that this tab last had, or else the latest, or else a new one. */
async function loadStartingWorksheet(): Promise<Worksheet> {
  try {
    return (await loadWorksheet(getTabWorksheetId())) ?? createWorksheet();
  } catch {
    // The worker meets the same failure, and reports it.
    return createWorksheet();
  }
}

export class Application implements SessionView {
  private readonly session = new Session(this);
  private readonly prompt = new Prompt(this.session, (text) => this.submitText(text));
  private readonly files = new FileManager(this.session, this.prompt, (text) =>
    this.showStatus(text),
  );
  private readonly transcript = new Transcript({
    onReply: (reply) => this.prompt.setText(`${this.prompt.input.value} ${reply}`.trim()),
    onDownload: (name) => this.files.download(name),
  });
  private readonly panel = new Panel(() => this.prompt.input.focus());
  private readonly sliders = new SliderPanel(this.session);
  private readonly billiards = new BilliardsPanel(this.session);
  private shownLesson: string | null = null;
  private shownScript: string | null = null;

  async start(): Promise<void> {
    this.connectControls();
    const link = readLink();
    await (link ? followLink(this.session, link) : this.session.open(loadStartingWorksheet()));
    const title = await this.session.kernel.call("getCourseTitle");
    getElement("course-title", HTMLElement).textContent = title;
    if (title) document.title = `${title} · priori`;
    this.session.kernel.loadDeferredCode();
  }

  showEntries(entries: Entry[], hasWelcome = true): void {
    this.transcript.showEntries(entries);
    getElement("welcome", HTMLElement).hidden = entries.length > 0 || !hasWelcome;
    getElement("catalogue", HTMLElement).replaceChildren();
  }

  startEntry(entry: Entry): void {
    // The examples stay in view while they are being tried.
    getElement("catalogue", HTMLElement).replaceChildren();
    this.showStatus("");
    this.transcript.startEntry(entry);
  }

  showReport(report: Report): void {
    this.transcript.showReport(report);
  }

  finishEntry(entry: Entry): void {
    this.showStatus("");
    this.transcript.finishEntry(entry);
  }

  showProgress({ activity, fraction }: Progress): void {
    const percentage = fraction >= 0 ? ` ${Math.round(100 * fraction)}%` : "";
    if (this.session.isBusy) this.showStatus(`${activity ?? "Working"}…${percentage}`);
  }

  showWarning(text: string): void {
    getElement("warning", HTMLElement).textContent = text;
  }

  update(): void {
    const { isBusy, prompt, state, worksheet, kernel } = this.session;
    document.body.classList.toggle("busy", isBusy);
    getElement("transcript", HTMLElement).setAttribute("aria-busy", String(isBusy));
    getElement("stop", HTMLButtonElement).disabled = !isBusy;
    if (isBusy || !state || kernel.failure) return;
    showPromptLabel(prompt?.trim() ?? "priori>", state.deadline);
    this.transcript.updateChoices(prompt !== null && state.expectsAnswer);
    this.showShortcuts();
    this.updatePanel();
    this.transcript.scrollToLastEntry();
    if (worksheet.entries.length === 0) void this.showCatalogue();
  }

  /** On a touch screen the focus would raise a keyboard over the output. */
  focusPrompt(): void {
    if (!matchMedia("(pointer: coarse)").matches) this.prompt.input.focus();
  }

  private showStatus(text: string): void {
    getElement("status", HTMLElement).textContent = text;
  }

  private submitText(text: string): void {
    if (!text.trim() && this.transcript.revealNextStep()) return;
    if (text.trim() || this.session.prompt !== null) void this.session.enter({ text });
  }

  private runStatement(text: string): void {
    void this.session.enterAtMainPrompt({ text });
    this.focusPrompt();
  }

  /** Shows a button for each word that the current prompt accepts. */
  private showShortcuts(): void {
    const { prompt, state } = this.session;
    const createShortcut = (label: string, text = label): HTMLElement =>
      createButton(text ? "" : "primary", label, () => {
        this.submitText(text);
        this.focusPrompt();
      });
    const buttons =
      prompt === null ? [] : (state?.keywords ?? []).map((word) => createShortcut(word));
    if (prompt !== null && !state?.expectsAnswer && !state?.keywords.includes("submit"))
      buttons.unshift(createShortcut("Go on", ""));
    if (prompt === null && state?.canExplain) buttons.push(createShortcut("why"));
    if (state?.lesson === "billiards")
      buttons.push(createButton("", "Roll the balls", () => this.panel.open(this.billiards, true)));
    getElement("shortcuts", HTMLElement).replaceChildren(...buttons);
  }

  private updatePanel(): void {
    const { lesson = null, expectsAnswer } = this.session.state ?? {};
    // There are no sliders at a question.
    const script = expectsAnswer ? null : (this.session.state?.script ?? null);
    // On a narrow screen the panel would cover the lesson.
    const isWideViewport = matchMedia("(min-width: 60rem)").matches;
    if (lesson !== this.shownLesson) this.billiards.resetGame();
    if (lesson !== this.shownLesson && lesson === "billiards" && isWideViewport)
      this.panel.open(this.billiards, false);
    else if (lesson !== this.shownLesson && this.panel.content === this.billiards)
      this.panel.close();
    else if (script !== this.shownScript) void this.panel.content?.refresh();
    this.shownLesson = lesson;
    this.shownScript = script;
  }

  private createCatalogue(): Promise<HTMLElement> {
    return renderCatalogue(
      this.session,
      (text) => this.runStatement(text),
      () => this.panel.open(this.billiards, true),
    );
  }

  private async showCatalogue(): Promise<void> {
    const catalogue = await this.createCatalogue();
    if (this.session.worksheet.entries.length > 0) return;
    getElement("welcome", HTMLElement).hidden = false;
    getElement("catalogue", HTMLElement).replaceChildren(catalogue);
  }

  private connectControls(): void {
    const actions = {
      "open-lessons": async () => openDialog("Lessons and practice", await this.createCatalogue()),
      "open-sliders": () => {
        this.panel.open(this.sliders, true);
        // WebKit loses the scroll position when the worksheet becomes narrower.
        this.transcript.scrollToLastEntry();
      },
      "open-files": () => this.files.showDialog(),
      "open-worksheets": () => showWorksheets(this.session),
      "open-share": () => showShareDialog(this.session),
      stop: () => {
        this.session.stop();
        this.focusPrompt();
      },
    };
    for (const [id, action] of Object.entries(actions))
      getElement(id, HTMLButtonElement).addEventListener("click", action);
    activateExamples((text) => this.runStatement(text));
    document.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !document.querySelector("dialog[open]")) this.session.stop();
    });
    addEventListener("hashchange", () => {
      const link = readLink();
      if (link) void followLink(this.session, link);
    });
  }
}
