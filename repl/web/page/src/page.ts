// The page's entry point: the second script in index.html.
import "./page.css";
import { Application } from "./application";
import { typesetterLoading } from "./typesetter";
import { warmUpReports } from "./views/warm-up";

/** Starts what would delay the first result: the tab's icon, and caching for offline use. */
function finishLoading(): void {
  document.querySelector("link[rel=icon]")?.setAttribute("href", "icon.svg");
  // A site served without HTTPS has no service worker.
  void navigator.serviceWorker?.register("service-worker.js");
}

async function startPage(): Promise<void> {
  await moduleLoading;
  const application = new Application();
  // The first request goes to the worker before the page is laid out.
  void application.start().then(finishLoading);
  await typesetterLoading;
  document.documentElement.hidden = false;
  warmUpReports();
  // A report that has arrived meanwhile is shown first.
  setTimeout(() => application.focusPrompt());
}

void startPage();
