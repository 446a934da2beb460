// Runs every browser test in one process, and so in one browser.
import "./prompt.mjs";
import "./learning.mjs";
import "./storage.mjs";
import "./links.mjs";
