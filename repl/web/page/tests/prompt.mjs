// The prompt, and what it shows: mathematics, steps, errors, plots and sliders.
import assert from "node:assert/strict";
import { PHONE, testPage } from "./harness.mjs";

const POISSON_MODEL = "likelihood poisson; prior theta ~ Gamma(2, 1); observe 3 1 4";

testPage("the first screen's examples give a typeset posterior", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.waitForText(".card", "billiard balls");
  await tab.assertAccessible();
  await tab.click(/^prior jeffreys poisson/);
  await tab.click(/^observe 3 1 4 1 5/);
  assert.match(await tab.readText(), /Gamma\(shape = \\frac\{29\}\{2\}, rate = 5\)/);
  assert.notEqual(await tab.lastEntry.locator("math mfrac").count(), 0);
  await tab.click(/^plot/);
  assert.equal(await tab.page.locator(".untypeset").count(), 0);
  assert.match((await tab.download("Download SVG")).toString(), /<svg .*posterior/s);
  assert.equal((await tab.download("Download PNG")).toString("latin1", 1, 4), "PNG");
  await tab.assertAccessible();
});

testPage("the keyboard previews, completes and recalls", {}, async ({ openTab }) => {
  const tab = await openTab();
  const { keyboard } = tab.page;
  await keyboard.type("1/(2*theta)");
  await tab.waitForFormula("#preview", "\\frac{1}{2 \\, \\theta}");
  await tab.input.fill("");
  await keyboard.type("likelih");
  await keyboard.press("Tab");
  await tab.waitForInput("likelihood");
  await tab.enter("1 + 1", "2 + 2");
  await keyboard.type("3");
  await keyboard.press("ArrowUp");
  await keyboard.press("ArrowUp");
  await tab.waitForInput("1 + 1");
  await keyboard.press("ArrowDown");
  await keyboard.press("ArrowDown");
  await tab.waitForInput("3");
  await keyboard.press("Escape");
  await keyboard.press("Tab");
  assert.equal(await tab.page.locator(":focus").innerText(), "Run");
});

testPage("an error marks its cause", {}, async ({ openTab }) => {
  const tab = await openTab();
  assert.match(await tab.enter("prior theta ~ Betta(1, 2)"), /Did you mean/);
  assert.equal(await tab.lastEntry.locator("mark").innerText(), "Betta");
  await tab.assertAccessible();
});

testPage("steps are revealed one at a time, and why opens one", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.enter("steps pause", "prior jeffreys poisson");
  const visibleSteps = tab.lastEntry.locator(".step:visible");
  assert.equal(await visibleSteps.count(), 1);
  assert.doesNotMatch(await tab.readText(), /mproper/);
  await tab.enter("");
  await tab.click(/^Next step \(3 of/);
  assert.equal(await visibleSteps.count(), 3);
  await tab.click("why, step 2");
  assert.notEqual(await tab.lastEntry.locator(".explanation").innerText(), "");
  await tab.click("Show all");
  assert.match(await tab.readText(), /mproper/);
  await tab.enter("observe 3 1 4", "mean(theta)");
  await tab.click("why");
  assert.notEqual(await visibleSteps.count(), 0);
});

testPage("sliders move the posterior and not the model", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.enter(POISSON_MODEL);
  await tab.click("Sliders");
  await tab.waitForText("#panel title", /./);
  const readCurves = () => tab.page.locator("#panel figure").innerHTML();
  const initialCurves = await readCurves();
  await tab.page.getByRole("slider", { name: "θ prior: shape" }).press("End");
  await tab.page.getByRole("slider", { name: "Observations used" }).press("ArrowLeft");
  // The shape is 30·2 + 3 + 1 and the rate 1 + 2.
  await tab.waitForFormula("#panel .result", "64");
  assert.match(await tab.readText(tab.page.locator("#panel .result")), /shape = 64, rate = 3\)/);
  const movedCurves = await readCurves();
  assert.notEqual(movedCurves, initialCurves);
  // With one observation the shape is 30·2 + 3. That plot was prefetched, and the next is cached.
  await tab.page.getByRole("slider", { name: "Observations used" }).press("ArrowLeft");
  await tab.waitForFormula("#panel .result", "63");
  await tab.page.getByRole("slider", { name: "Observations used" }).press("ArrowRight");
  await tab.waitForFormula("#panel .result", "64");
  assert.equal(await readCurves(), movedCurves);
  await tab.assertAccessible();
  assert.match(await tab.enter("mean(theta)"), /\\frac\{5\}\{2\}/);
});

testPage("stop ends a statement and keeps the session", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.enter(POISSON_MODEL, "let a = 1", "let a = 2");
  await tab.input.fill("simulate 100000 from Gamma(0.5, 1); ".repeat(300));
  await tab.input.press("Enter");
  await tab.lastEntry.locator(".report").first().waitFor();
  await tab.click("Stop");
  assert.equal(await tab.lastEntry.locator(".interrupt").count(), 1);
  assert.match(await tab.enter("a*mean(theta)"), /5$/);
});

testPage(
  "a phone shows the dark theme without overflow",
  { ...PHONE, colorScheme: "dark" },
  async ({ openTab }) => {
    const tab = await openTab();
    await tab.enter("prior jeffreys normal", POISSON_MODEL, "plot", "summary", "help");
    const overflow = await tab.page
      .locator("#scroller")
      .evaluate((scroller) => scroller.scrollWidth - document.documentElement.clientWidth);
    assert.equal(overflow, 0);
    await tab.assertAccessible();
    for (const name of ["Lessons", "Files", "Saved work", "Share"]) {
      await tab.click(name);
      await tab.page.getByRole("dialog").waitFor();
      await tab.assertAccessible();
      await tab.page.keyboard.press("Escape");
    }
  },
);

testPage("a long list wraps on a phone", PHONE, async ({ openTab }) => {
  const tab = await openTab();
  await tab.enter("simulate u = 40 from Normal(0, 1); u");
  const overflows = await tab.lastEntry
    .locator(".result")
    .evaluateAll((results) => results.map((result) => result.scrollWidth - result.clientWidth));
  assert.deepEqual(overflows, [0, 0]);
});

testPage("a button leads to the end of output that is too long", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.enter("prior jeffreys poisson; ".repeat(3));
  const button = tab.page.locator("#more");
  await button.click();
  assert((await tab.lastEntry.evaluate((entry) => entry.getBoundingClientRect().top)) < 0);
  await tab.enter("1 + 1");
  await button.waitFor({ state: "hidden" });
});
