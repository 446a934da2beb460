// The side panel, which holds the sliders or the billiard table.
import { getElement } from "../dom";

export interface PanelContent {
  title: string;
  element: HTMLElement;
  refresh(): Promise<void>;
}

export class Panel {
  content: PanelContent | null = null;
  private readonly element = getElement("panel", HTMLElement);
  private readonly heading = getElement("panel-title", HTMLElement);

  constructor(onClose: () => void) {
    getElement("panel-close", HTMLElement).addEventListener("click", () => {
      this.close();
      onClose();
    });
  }

  open(content: PanelContent, takesFocus: boolean): void {
    this.content = content;
    this.heading.textContent = content.title;
    getElement("panel-content", HTMLElement).replaceChildren(content.element);
    this.element.hidden = false;
    if (takesFocus) this.heading.focus();
    void content.refresh();
  }

  close(): void {
    this.content = null;
    this.element.hidden = true;
  }
}
