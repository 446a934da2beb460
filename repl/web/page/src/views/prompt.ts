// The input line: its preview, completion and history.
import { coalesceCalls, createButton, createElement, getElement } from "../dom";
import type { QueryReply } from "../protocol";
import type { Session } from "../session";
import { renderMath } from "./math";
import { renderSpans } from "./spans";

const MAX_SHOWN_CANDIDATES = 8;

function findCommonPrefix(words: string[]): string {
  let prefix = words[0] ?? "";
  while (!words.every((word) => word.startsWith(prefix))) prefix = prefix.slice(0, -1);
  return prefix;
}

function renderPreview({ lines = [], document }: QueryReply<"preview">): HTMLElement[] {
  const rows = lines.map((latex) => createElement("div", "", renderMath(latex, "", true)));
  if (document.error)
    rows.push(createElement("div", "note", ...renderSpans(document.error.message)));
  return rows;
}

export class Prompt {
  readonly input = getElement("input", HTMLTextAreaElement);
  private readonly preview = getElement("preview", HTMLElement);
  private readonly candidateList = getElement("candidates", HTMLElement);
  private readonly refresh = coalesceCalls(() => this.fetchSuggestions());
  private completion = { replaced: "", candidates: [] as string[] };
  /** The text for which `completion` holds. */
  private analysedText = "";
  /** How many lines back the history is; 0 is the line being typed, which `draft` then keeps. */
  private historyDepth = 0;
  private draft = "";

  constructor(
    private readonly session: Session,
    private readonly onSubmit: (text: string) => void,
  ) {
    this.input.addEventListener("input", () => {
      this.historyDepth = 0;
      this.handleChange();
    });
    this.input.addEventListener("keydown", (event) => this.handleKey(event));
    getElement("prompt-form", HTMLFormElement).addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
  }

  setText(text: string): void {
    this.input.value = text;
    this.input.focus();
    this.handleChange();
  }

  submit(): void {
    const text = this.input.value;
    this.historyDepth = 0;
    this.setText("");
    this.onSubmit(text);
  }

  private handleChange(): void {
    const { style } = this.input;
    style.height = "";
    const overflow = this.input.scrollHeight - this.input.clientHeight;
    if (overflow > 0) style.height = `${this.input.offsetHeight + overflow}px`;
    if (!this.input.value) this.showSuggestions([], "", []);
    void this.refresh();
  }

  private async fetchSuggestions(): Promise<void> {
    const text = this.input.value;
    const { kernel } = this.session;
    if (!text) return;
    try {
      const [preview, completion] = await Promise.all([
        kernel.query("preview", { text }),
        kernel.query("complete", { text: text.slice(0, this.input.selectionStart) }),
      ]);
      const { replaced = "", expectsFile } = completion;
      const names = expectsFile
        ? (await kernel.call("listFiles"))
            .filter(({ name }) => name.startsWith(replaced))
            .map(({ name }) => `${name}"`)
        : (completion.candidates ?? []);
      if (text !== this.input.value) return;
      this.analysedText = text;
      const isOffered = (replaced || expectsFile) && !names.includes(replaced);
      this.showSuggestions(renderPreview(preview), replaced, isOffered ? names : []);
    } catch {
      // The worker has ended, and the next line restarts it.
      this.showSuggestions([], "", []);
    }
  }

  private showSuggestions(preview: HTMLElement[], replaced: string, candidates: string[]): void {
    this.preview.replaceChildren(...preview);
    this.completion = { replaced, candidates };
    this.candidateList.replaceChildren(
      ...candidates.slice(0, MAX_SHOWN_CANDIDATES).map((candidate) => {
        const button = createButton("quiet", candidate, () => this.insertCompletion(candidate));
        button.tabIndex = -1;
        return button;
      }),
    );
  }

  private insertCompletion(text: string): void {
    const end = this.input.selectionStart;
    this.input.setRangeText(text, Math.max(0, end - this.completion.replaced.length), end, "end");
    this.input.focus();
    this.handleChange();
  }

  /** Inserts the candidates' common prefix or, if that adds nothing, the first candidate. */
  private async complete(): Promise<void> {
    await this.refresh();
    const { replaced, candidates } = this.completion;
    const prefix = findCommonPrefix(candidates);
    const text = prefix.length > replaced.length ? prefix : candidates[0];
    if (text) this.insertCompletion(text);
  }

  private moveInHistory(distance: number): void {
    const inputs = this.session.worksheet.entries.map((entry) => entry.input);
    const history = inputs.filter((text, k) => text && text !== inputs[k - 1]);
    if (this.historyDepth === 0) this.draft = this.input.value;
    this.historyDepth = Math.max(0, Math.min(this.historyDepth + distance, history.length));
    this.setText(history[history.length - this.historyDepth] ?? this.draft);
  }

  private handleKey(event: KeyboardEvent): void {
    if (event.isComposing || event.shiftKey || event.altKey || event.ctrlKey || event.metaKey)
      return;
    const { value, selectionStart } = this.input;
    const isAnalysed = value === this.analysedText || !value;
    // As in the terminal, a trailing backslash continues a statement on the next line.
    if (event.key === "Enter" && !value.endsWith("\\")) this.submit();
    else if (event.key === "Tab" && (this.completion.candidates.length > 0 || !isAnalysed))
      void this.complete();
    else if (event.key === "ArrowUp" && !value.slice(0, selectionStart).includes("\n"))
      this.moveInHistory(1);
    else if (event.key === "ArrowDown" && !value.slice(selectionStart).includes("\n"))
      this.moveInHistory(-1);
    else if (event.key === "Escape") {
      this.analysedText = value;
      this.showSuggestions([], "", []);
    } else return;
    event.preventDefault();
  }
}
