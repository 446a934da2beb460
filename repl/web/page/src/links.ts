// Links that hold a script, or name a lesson or an assignment, after their `#`.
import type { Session } from "./session";
import { createNote } from "./session";
import { isAssignment, suggestStatement } from "./views/files";

export interface Link {
  kind: "script" | "lesson" | "assignment";
  value: string;
}

export function createScriptUrl(script: string): string {
  const url = new URL(location.href);
  url.hash = new URLSearchParams({ script }).toString();
  return url.href;
}

/** Returns the link in the address, or null. */
export function readLink(): Link | null {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const kind of ["script", "lesson", "assignment"] as const) {
    const value = parameters.get(kind);
    if (value !== null) return { kind, value };
  }
  return null;
}

export function formatLoadStatement(lesson: string): string {
  return /^[^\s;#"]+$/.test(lesson) ? `load ${lesson}` : `load "${lesson}.md"`;
}

/** Returns the statement that opens the lesson or assignment of `link`, if this site has it. */
async function findStatement({ kernel }: Session, link: Link): Promise<string | null> {
  if (link.kind === "lesson") {
    const { lessons = [] } = await kernel.query("lessons", {});
    return lessons.some(({ name }) => name === link.value) ? formatLoadStatement(link.value) : null;
  }
  const file = (await kernel.call("listFiles")).find(({ name }) =>
    `/${name}`.endsWith(`/${link.value}`),
  );
  return file && isAssignment(file) ? suggestStatement(file) : null;
}

/** Runs `link` in a new worksheet. A reload then opens that, since the link leaves the address. */
export async function followLink(session: Session, link: Link): Promise<void> {
  const { href } = location;
  await session.enterInNewWorksheet(async () => {
    if (link.kind === "script") return { text: link.value, isUntrusted: true, hasEcho: true };
    const text = await findStatement(session, link);
    if (text) return { text };
    session.onReport(createNote(`This site has no ${link.kind} called "${link.value}".`));
    return null;
  });
  if (location.href === href) history.replaceState(null, "", location.pathname + location.search);
}
