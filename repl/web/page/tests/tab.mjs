// One browser tab, with the actions of a student.
import assert from "node:assert/strict";
import fs from "node:fs";
import axe from "axe-core";

export class Tab {
  /** @param {import("playwright-core").Page} page */
  constructor(page) {
    this.page = page;
    this.input = page.locator("#input");
    this.lastEntry = page.locator(".entry").last();
  }

  waitUntilIdle() {
    return this.page.locator("body:not(.busy)").waitFor();
  }

  async reload() {
    await this.page.reload();
    await this.waitUntilIdle();
  }

  /**
   * Enters each of `lines`, and returns the text of the last entry.
   * @param {string[]} lines
   */
  async enter(...lines) {
    for (const line of lines) {
      await this.input.fill(line);
      await this.input.press("Enter");
      await this.waitUntilIdle();
    }
    return this.readText();
  }

  /** @param {string | RegExp} name */
  async click(name) {
    await this.page.getByRole("button", { name, exact: true }).last().click();
    await this.waitUntilIdle();
  }

  /** Returns the text of `locator` that is not hidden, with each formula as its LaTeX source. */
  readText(locator = this.lastEntry) {
    return locator.evaluate((element) => {
      const copy = /** @type {Element} */ (element.cloneNode(true));
      for (const hidden of copy.querySelectorAll("[hidden]")) hidden.remove();
      for (const math of copy.querySelectorAll(".math"))
        math.replaceWith(math.querySelector("math")?.getAttribute("alttext") ?? "");
      return copy.textContent ?? "";
    });
  }

  /**
   * Waits until an element that matches `selector` has `text`.
   * @param {string} selector
   * @param {string | RegExp} text
   */
  waitForText(selector, text) {
    return this.page.locator(selector, { hasText: text }).first().waitFor({ state: "attached" });
  }

  /**
   * Waits until an element that matches `selector` has a formula whose LaTeX source contains `latex`.
   * @param {string} selector
   * @param {string} latex
   */
  waitForFormula(selector, latex) {
    const formula = this.page.locator(`${selector} math[alttext*=${JSON.stringify(latex)}]`);
    return formula.first().waitFor({ state: "attached" });
  }

  readPrompt() {
    return this.page.locator("#prompt-label").innerText();
  }

  /**
   * Clicks the button `name`, and returns what it downloads.
   * @param {string | RegExp} name
   */
  async download(name) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.click(name)]);
    return fs.readFileSync(await download.path());
  }

  /**
   * Clicks the button `name`, and picks a file.
   * @param {string} name
   * @param {string} fileName
   * @param {string} text
   */
  async upload(name, fileName, text) {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.click(name)]);
    await chooser.setFiles({ name: fileName, mimeType: "text/plain", buffer: Buffer.from(text) });
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  dropFile(name, text) {
    return this.page.evaluate(
      ({ name, text }) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
      },
      { name, text },
    );
  }

  /** @param {string} text */
  async waitForInput(text) {
    await this.page.waitForFunction(
      (expected) => document.querySelector("textarea")?.value === expected,
      text,
    );
  }

  async assertAccessible() {
    await this.page.evaluate(axe.source);
    // A scrolling region becomes focusable in the frame after it is laid out.
    await this.page.evaluate(async () => {
      await document.fonts.ready;
      await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
    });
    /** @type {import("axe-core").AxeResults} */
    const { violations } = await this.page.evaluate("axe.run({ preload: false })");
    assert.deepEqual(
      violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`),
      [],
    );
  }
}
