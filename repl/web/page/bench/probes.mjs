// Measurements that run inside the page, where they act as a student does.

/** Defines `probes` in a page. It is sent there as source text, so it uses no outer name. */
function defineProbes() {
  /** @type {<Type extends HTMLElement>(selector: string) => Type} */
  const find = (selector) => /** @type {never} */ (document.querySelector(selector));
  /** @type {(condition: () => unknown) => Promise<void>} */
  const waitUntil = (condition) =>
    new Promise((resolve) => {
      const check = () => condition() && (observer.disconnect() ?? resolve());
      const observer = new MutationObserver(check);
      observer.observe(document, { childList: true, subtree: true, attributeFilter: ["class"] });
      check();
    });
  const waitUntilIdle = () => waitUntil(() => find("body:not(.busy)"));
  /** @param {number} milliseconds */
  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const readError = () => find(".entry:last-child .error")?.textContent ?? null;
  /** @param {string} text */
  const submitText = (text) => {
    /** @type {HTMLTextAreaElement} */ (find("#input")).value = text;
    /** @type {HTMLFormElement} */ (find("#prompt-form")).requestSubmit();
  };

  const probes = {
    /** The milliseconds from navigation until the first formula has been typeset and laid out. */
    firstResult: waitUntil(() => find("#transcript math")).then(() => performance.now()),

    /** Resolves once the page has all of its code. */
    async waitUntilLoaded() {
      await waitUntilIdle();
      await probes.timeLine("1");
    },

    /** @param {string} text */
    async timeLine(text) {
      const start = performance.now();
      submitText(text);
      await waitUntilIdle();
      return { milliseconds: performance.now() - start, error: readError() };
    },

    /** Opens a new worksheet, as a link does, so that a script is not slowed by earlier output. */
    async resetSession() {
      location.hash = "script=1";
      while (location.hash) await sleep(10);
      await probes.waitUntilLoaded();
    },

    /** @param {string} url */
    async dropFile(url) {
      const name = url.slice(url.lastIndexOf("/") + 1);
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([await (await fetch(url)).blob()], name));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
      await waitUntil(() => find("#status").textContent?.includes(`"${name}"`));
    },

    /**
     * Returns the milliseconds that Stop takes, when it is pressed `delay` ms into `text`.
     * @param {string} text
     * @param {number} delay
     */
    async timeStop(text, delay) {
      submitText(text);
      await sleep(delay);
      const start = performance.now();
      find("#stop").click();
      await waitUntilIdle();
      if (!find(".entry:last-child .interrupt")) throw new Error(`"${text}" was not interrupted`);
      return performance.now() - start;
    },

    /**
     * Moves the slider `index` by one position in each frame, from one end to the other, and
     * returns how many different plots were shown per second.
     * @param {number} index
     */
    async timeSlider(index) {
      if (find("#panel").hidden) find("#open-sliders").click();
      await waitUntil(() => find("#panel .result"));
      const slider = /** @type {HTMLInputElement} */ (
        document.querySelectorAll("#panel input")[index]
      );
      const readCurve = () => find("#panel svg svg path").getAttribute("d");
      /** @param {number} position */
      const moveSlider = (position) => {
        slider.valueAsNumber = position;
        slider.dispatchEvent(new Event("input"));
        return new Promise(requestAnimationFrame);
      };
      let previous = readCurve();
      let start = await moveSlider(0);
      while (readCurve() === previous) start = await new Promise(requestAnimationFrame);
      let [end, plotCount] = [start, 0];
      for (let position = 1; position <= Number(slider.max); position++) {
        previous = readCurve();
        end = await moveSlider(position);
        plotCount += Number(readCurve() !== previous);
      }
      return (1000 * plotCount) / (end - start);
    },
  };
  return Object.assign(globalThis, { probes }).probes;
}

/** @typedef {ReturnType<typeof defineProbes>} Probes */

/**
 * Opens `url` with an empty cache, and returns the tab with a function that calls its probes.
 * @param {import("./browser.mjs").Browser} browser
 * @param {string} url
 */
export async function openProbedTab(browser, url) {
  const tab = await browser.openTab(url, `(${defineProbes})()`);
  return {
    ...tab,
    /** @type {<Name extends Exclude<keyof Probes, "firstResult">>(name: Name, ...args: Parameters<Probes[Name]>) => Promise<Awaited<ReturnType<Probes[Name]>>>} */
    call: (name, ...args) => tab.evaluate(`probes.${name}(...${JSON.stringify(args)})`),
  };
}
