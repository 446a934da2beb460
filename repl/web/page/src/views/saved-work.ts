// The dialogs that list the saved worksheets and share the current one.
import { createButton, createElement, downloadFile, setAttributes } from "../dom";
import { createScriptUrl } from "../links";
import type { Session } from "../session";
import { createWorksheet, deleteWorksheet, listWorksheets, type Worksheet } from "../worksheets";
import { closeDialog, openDialog } from "./dialog";

const MAX_TITLE_LENGTH = 60;

function getTitle({ entries: [first] }: Worksheet): string {
  return (first?.input || first?.reports[0]?.echo || "Untitled").slice(0, MAX_TITLE_LENGTH);
}

export async function showWorksheets(session: Session): Promise<void> {
  const openWorksheet = (worksheet: Worksheet): Promise<void> => {
    closeDialog();
    return session.open(worksheet);
  };
  const renderRow = (worksheet: Worksheet): HTMLElement => {
    const title = getTitle(worksheet);
    const time = new Date(worksheet.updated).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "short",
    });
    const name = createElement(
      "span",
      "item-name",
      createElement("code", "", title),
      createElement("small", "", time),
    );
    if (worksheet.id === session.worksheet.id)
      return createElement("li", "", name, createElement("small", "", "open now"));
    const createAction = (label: string, action: () => unknown): HTMLElement =>
      setAttributes(createButton("quiet", label, action), { "aria-label": `${label} ${title}` });
    const confirmDeletion = async (): Promise<void> => {
      if (!confirm(`Delete the worksheet "${title}"?`)) return;
      await deleteWorksheet(worksheet.id);
      await showWorksheets(session);
    };
    return createElement(
      "li",
      "",
      name,
      createAction("Open", () => openWorksheet(worksheet)),
      createAction("Delete", confirmDeletion),
    );
  };
  const worksheets = await listWorksheets().catch(() => []);
  openDialog(
    "Saved work",
    createElement("p", "", "Each worksheet is saved in this browser after every line."),
    createButton("primary", "New worksheet", () => openWorksheet(createWorksheet())),
    createElement("ul", "items", ...worksheets.map(renderRow)),
  );
}

export function showShareDialog(session: Session): void {
  const script = setAttributes(createElement("textarea"), { rows: 6, spellcheck: "false" });
  const link = setAttributes(createElement("input"), { readonly: "" });
  const status = setAttributes(createElement("span", "note"), { role: "status" });
  const updateLink = (): void => {
    link.value = createScriptUrl(script.value);
    status.textContent = "";
  };
  const copyLink = async (): Promise<void> => {
    link.select();
    try {
      await navigator.clipboard.writeText(link.value);
      status.textContent = "Copied.";
    } catch {
      status.textContent = "The link is selected: copy it from the box.";
    }
  };
  script.value = session.state?.journal ?? "";
  script.addEventListener("input", updateLink);
  updateLink();
  openDialog(
    "Share",
    createElement(
      "p",
      "",
      "The link holds this script and runs it in a new worksheet. It does not hold your files.",
    ),
    createElement("label", "field", "Script", script),
    createElement("label", "field", "Link", link),
    createElement(
      "div",
      "buttons",
      createButton("primary", "Copy the link", copyLink),
      createButton("", "Download the script", () => downloadFile("worksheet.priori", script.value)),
      status,
    ),
  );
}
