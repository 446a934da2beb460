// Builds elements. A string child becomes a text node, so text is never parsed as markup.

export type Child = Node | string;

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function setAttributes<Target extends Element>(
  element: Target,
  attributes: Record<string, string | number>,
): Target {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

export function createSvgElement(
  tag: string,
  attributes: Record<string, string | number> = {},
): SVGElement {
  return setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

export function createButton(
  className: string,
  label: Child | Child[],
  onClick: () => unknown,
): HTMLButtonElement {
  const button = createElement("button", className, ...[label].flat());
  button.type = "button";
  button.addEventListener("click", onClick);
  return button;
}

/** Returns the element of index.html with this `id`, which must be an instance of `type`. */
export function getElement<Type extends HTMLElement>(id: string, type: new () => Type): Type {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`index.html has no ${type.name} with id "${id}"`);
  return element;
}

export function downloadFile(name: string, contents: BlobPart): void {
  const link = createElement("a");
  link.download = name.slice(name.lastIndexOf("/") + 1);
  link.href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  link.click();
  // Safari reads the URL after the click has returned.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * Returns a function that runs `task`. Calls made while it runs cause one more run afterwards, so
 * that a slow task never builds up a queue. The result resolves when no run is left.
 */
export function coalesceCalls(task: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | null = null;
  let isStale = false;
  const runWhileStale = async (): Promise<void> => {
    try {
      while (isStale) {
        isStale = false;
        await task();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    isStale = true;
    running ??= runWhileStale();
    return running;
  };
}
