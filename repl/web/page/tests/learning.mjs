// Lessons, quizzes, exams and assignments.
import assert from "node:assert/strict";
import fs from "node:fs";
import { testPage } from "./harness.mjs";

const LESSON = `# Counting calls

~~~priori
likelihood poisson
prior theta ~ Gamma(2, 1)
observe from "data/calls.csv"
~~~

~~~question
ask: What is the posterior mean?
key: mean(theta)
~~~

~~~question
ask: Is the posterior proper?
- [ ] No.
- [x] Yes.
~~~
`;
const COURSE = { "calls.md": LESSON, "data/calls.csv": "y\n3\n1\n4\n" };

/** @param {import("./tab.mjs").Tab} tab */
function readVerdicts(tab) {
  return tab.lastEntry
    .locator(".working li")
    .evaluateAll((lines) => lines.map((line) => line.getAttribute("data-verdict")));
}

testPage("a published lesson is played from its link", { course: COURSE }, async ({ openTab }) => {
  const tab = await openTab("#lesson=calls");
  assert.match(await tab.readText(), /Counting calls/);
  await tab.click("Go on");
  await tab.enter("(2 + 8)/(1 + 3) = 10/3 = 20/6");
  assert.deepEqual(await readVerdicts(tab), ["correct", "incorrect", "follows"]);
  await tab.assertAccessible();
  await tab.reload();
  assert.equal(await tab.readPrompt(), "answer>");
  assert.match(await tab.enter("5/2"), /Correct/);
  await tab.click(/B\.\s+Yes/);
  await tab.click("Run");
  assert.match(await tab.readText(), /End of the lesson/);
  await tab.reload();
  assert.match(await tab.enter("mean(theta)"), /\\frac\{5\}\{2\}/);
  await tab.click("Lessons");
  await tab.waitForText("dialog .card", "Counting calls finished");
  assert.equal(await tab.page.title(), "Statistics 101 · priori");
});

testPage("billiards shows a table whose balls update the posterior", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.click(/billiard balls/);
  await tab.click("Roll 10");
  await tab.click("Reveal");
  await tab.waitForText("#panel", "The mark is at");
  const leftCount = await tab.page.locator(".ball.left").count();
  assert.equal(await tab.page.locator(".ball").count(), 10);
  const text = await tab.readText(tab.page.locator("#panel"));
  assert(text.includes(`Beta(a = ${1 + leftCount}, b = ${11 - leftCount})`), text);
  await tab.assertAccessible();
  await tab.enter("", "");
  assert.match(await tab.enter("1/11"), /Correct/);
  await tab.enter("", "", "", "skip");
  await tab.waitForText("#panel", "The lesson has rolled 5 of these balls");
  assert.equal(await tab.page.locator(".ball").count(), 15);
  await tab.waitForText("#panel .result math", "0.846");
});

testPage("a quiz survives a reload, and counts each answer once", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.enter("quiz conjugacy");
  await tab.click("Sliders");
  await tab.waitForText("#panel", "could give the answer away");
  await tab.click("hint");
  await tab.click("solution");
  const transcript = await tab.readText(tab.page.locator("#transcript"));
  await tab.reload();
  assert.equal(await tab.readText(tab.page.locator("#transcript")), transcript);
  await tab.click("quit");
  assert.match(await tab.readText(), /0 of 1 right/);
  await tab.click("Files");
  assert.match((await tab.download("Export progress")).toString(), /^topic 0 1 \[-\] conjugacy$/m);
});

testPage("an exam keeps its answers through a reload", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.enter("exam seed 1", "12345", "skip");
  await tab.reload();
  while ((await tab.readPrompt()) !== "priori>")
    await tab.enter((await tab.readPrompt()) === "review>" ? "submit" : "quit");
  assert.match(await tab.readText(), /12345.*Total: 0 of/s);
});

testPage("an exam's clock runs on through a reload", {}, async ({ openTab }) => {
  const tab = await openTab();
  const start = Date.now();
  const setMinute = (/** @type {number} */ minute) =>
    tab.page.clock.setFixedTime(start + minute * 60_000);
  await setMinute(0);
  await tab.enter("exam seed 1 minutes 30", "12345");
  await setMinute(20.5);
  await tab.reload();
  assert.equal(await tab.readPrompt(), "[10 min] answer>");
  await setMinute(31);
  await tab.waitForText("#prompt-label", "[time is up]");
  assert.match(await tab.enter("777"), /Time is up.*12345/s);
});

const VARIANT = fs.readFileSync(new URL("hw-student-001.txt", import.meta.url), "utf8");

testPage(
  "an assignment is answered in two tabs and downloaded",
  { course: { "students/hw-student-001.txt": VARIANT } },
  async ({ openTab }) => {
    const first = await openTab("#assignment=students/hw-student-001.txt");
    await first.enter("111");
    const second = await openTab();
    await second.enter("222");
    await first.reload();
    await first.assertAccessible();
    await first.enter("Normal(333, 4)");
    assert.equal(await first.page.locator(".download").count(), 1);
    const answers = (await first.download(/^Download .*answers/)).toString();
    assert.match(answers, /^priori answers 1\n.*111.*222.*Normal\(333, 4\)/s);
  },
);

testPage("a dropped assignment is offered at the prompt", {}, async ({ openTab }) => {
  const tab = await openTab();
  await tab.dropFile("hw.txt", VARIANT);
  await tab.waitForInput('homework "hw.txt"');
  await tab.click("Run");
  assert.equal(await tab.readPrompt(), "answer>");
});
