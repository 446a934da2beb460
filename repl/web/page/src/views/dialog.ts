// The modal dialog.
import { type Child, getElement } from "../dom";

const dialog = getElement("dialog", HTMLDialogElement);
getElement("dialog-close", HTMLElement).addEventListener("click", closeDialog);

export function openDialog(title: string, ...content: Child[]): void {
  getElement("dialog-title", HTMLElement).textContent = title;
  getElement("dialog-content", HTMLElement).replaceChildren(...content);
  if (dialog.open) getElement("dialog-close", HTMLElement).focus();
  else dialog.showModal();
}

export function closeDialog(): void {
  dialog.close();
}
