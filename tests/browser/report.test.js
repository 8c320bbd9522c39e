// Opens exir's HTML reports in headless Chromium. EXIR names the binary and CHROMIUM the browser.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const HOSTILE = "=1|</script><script>document.title='run'</script><img src=x>\"'\u001b[31m";
const project = fileURLToPath(new URL("../..", import.meta.url));
const exir = process.env.EXIR ?? join(project, "target/release/exir");
const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });

const [demo, hostile] = [0, 1].map(() => mkdtempSync(join(tmpdir(), "exir-")));
for (const folder of [demo, hostile]) cpSync(join(project, "data/demo"), folder, { recursive: true });
const rewrite = (name, change) => {
  const lines = readFileSync(join(hostile, name), "utf8").trim().split("\n");
  writeFileSync(join(hostile, name), lines.map(change).join("\n"));
};
rewrite("topics.tsv", (line) => `${line} ${HOSTILE}`);
rewrite("docs.jsonl", (line) => JSON.stringify({ ...JSON.parse(line), title: `${HOSTILE} ${JSON.parse(line).title}` }));
const hostileRun = HOSTILE.replaceAll("/", "");
for (const folder of [demo, hostile]) cpSync(join(folder, "runs/minilm.trec"), join(folder, hostileRun));

after(async () => {
  await browser.close();
  for (const folder of [demo, hostile]) rmSync(folder, { recursive: true });
});

/** Makes a report, opens it, and afterwards checks that nothing ran, failed or left the page. */
async function withReport(command, use, { folder = demo, ...options } = {}) {
  const made = spawnSync(exir, [...command, "--output", "report.html"], { cwd: folder, encoding: "utf8" });
  assert.ok(made.status === 0 || made.status === 1, made.stderr);
  const page = await browser.newPage(options);
  page.setDefaultTimeout(15_000);
  const problems = [];
  const address = pathToFileURL(join(folder, "report.html")).href;
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url() === address || problems.push(request.url()));
  await page.goto(address);
  await use(page);
  assert.match(await page.title(), /· exir$/);
  assert.equal(await page.locator("img, script").count(), 1);
  assert.deepEqual(problems, []);
  await page.close();
}

const column = (table, number) => table.locator(`tbody td:nth-child(${number})`).allTextContents();
const link = (scope, name) => scope.getByRole("link", { name, exact: true });
const inTable = (page, name) => link(page.locator("main table"), name).first();

const HANDS = {
  mouse: { press: (_, control) => control.click(), close: (page) => page.getByRole("button", { name: "Close" }).click() },
  keyboard: {
    /** Tabs to the control, which must then be in view and uncovered. */
    async press(page, control) {
      const wanted = await control.elementHandle();
      for (let stops = 0; !(await wanted.evaluate((own) => own === document.activeElement)); stops++) {
        assert.ok(stops < 400, "Tab reaches it");
        await page.keyboard.press("Tab");
      }
      assert.ok(await wanted.evaluate(isUncovered));
      await page.keyboard.press("Enter");
    },
    close: (page) => page.keyboard.press("Escape"),
  },
};

function isUncovered(element) {
  const [box] = element.getClientRects();
  return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}

/** The page does not scroll sideways, and no table's cell is cut. */
const fits = (page) =>
  page.waitForFunction(() => {
    const isWhole = (box) => box.scrollWidth <= box.clientWidth + 1;
    const boxes = [...document.querySelectorAll(".rows, td, dialog")].filter((box) => box.checkVisibility());
    return [document.documentElement, ...boxes].every(isWhole);
  });

async function closed(page) {
  await page.waitForFunction(() => !location.hash.match(/axiom|query/) && !document.querySelector("dialog[open]"));
}

async function saved(page, press, figure) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, figure.locator(".save"))]);
  return { name: download.suggestedFilename(), svg: readFileSync(await download.path(), "utf8") };
}

for (const cwd of [demo, hostile]) {
  execFileSync(exir, ["dataset", "mine", "--cap", "5", "--output", "mined.jsonl"], { cwd, stdio: "ignore" });
  execFileSync(exir, ["dataset", "perturb", "--depth", "5", "--output", "edits.jsonl"], { cwd, stdio: "ignore" });
}

for (const [screen, options] of Object.entries({
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 700 }, colorScheme: "dark" },
})) {
  for (const [hand, { press, close }] of Object.entries(HANDS)) {
    const job = (name, command, use) =>
      test(`${name}, by ${hand} on a ${screen}`, () =>
        withReport(command, (page) => fits(page).then(() => use(page)), options));

    job("a probe opens a tied instance with its edit marked", ["probe", "edits.jsonl", "--ranker", "bm25"], async (page) => {
      await press(page, inTable(page, "TP"));
      const dialog = page.getByRole("dialog");
      assert.match(await dialog.textContent(), /violates 0 and ties [1-9].*moved next to each other.*a tie does not meet/s);
      const marks = (at) => dialog.locator("blockquote").nth(at).locator("mark").allTextContents();
      assert.ok((await marks(0)).length > 0);
      assert.notDeepEqual(await marks(0), await marks(1));
      await fits(page);
      await close(page);
      await closed(page);
    });

    job("an explanation says why a document is first", ["explain", "--run", "runs/minilm.trec", "--query", "22"], async (page) => {
      const answer = page.locator("main > p").first();
      assert.match(await answer.textContent(), /d190 is first\. [A-Z0-9-]+ \("[^"]+"\) prefers it to the second, d050: \w/);
      const axiom = answer.getByRole("link").first();
      await press(page, axiom);
      assert.equal(await page.getByRole("dialog").getByRole("heading").textContent(), await axiom.textContent());
      assert.match(await page.getByRole("dialog").textContent(), /Rule:/);
      await close(page);
      await closed(page);
      await press(page, page.locator("summary").first());
      assert.match(await page.locator("details[open] p").first().innerText(), /prefers d\d+: .*Its rule: "/);
    });

    for (const command of ["compare", "check"]) {
      job(`${command} has a changed query's lists side by side`, [command, "--baseline", "runs/bm25.trec", "--run", "runs/minilm.trec"], async (page) => {
        await press(page, link(page, "Queries that changed most"));
        const lists = page.locator("table.lists").first();
        const [before, after] = await Promise.all([2, 4].map((at) => lists.locator(`td:nth-child(${at})`).first().boundingBox()));
        assert.ok(before.y === after.y && before.x + before.width <= after.x);
        assert.ok(after.y >= 0 && after.y < options.viewport.height && after.x + after.width <= options.viewport.width);
        assert.equal((await column(lists, 2)).length, 10);
        assert.notDeepEqual(await column(lists, 2), await column(lists, 4));
      });
    }

    job("a diagnosis saves charts that name their run, sorts, and opens a violation and a ranking", ["axioms", "--run", "runs/minilm.trec", "--qrels"], async (page) => {
      const first = await saved(page, press, page.locator("figure").first());
      assert.equal(first.name, "minilm-agreement-with-each-axiom.svg");
      assert.match(first.svg, /^<svg xmlns=.*>TFC1<.*>minilm<.*>follows it</s);
      assert.doesNotMatch(first.svg, /<a /);
      const second = await saved(page, press, page.locator("figure").nth(1));
      assert.match(second.svg, />-0\.\d+<.*>\+0\.\d+</s, "the importance axis has signs");
      assert.notEqual(second.name, first.name);
      const table = page.locator("main table").first();
      for (const sign of [-1, 1]) {
        await press(page, table.getByRole("button", { name: "Decides" }));
        const counts = (await column(table, 3)).map((text) => Number(text.replaceAll(",", "")));
        assert.deepEqual(counts, counts.toSorted((a, b) => sign * (a - b)));
      }
      await press(page, inTable(page, "M-AND"));
      assert.match(await page.getByRole("dialog").textContent(), /Rule:.*M-AND prefers d\d+: \d/s);
      await close(page);
      await closed(page);
      await press(page, inTable(page, "24"));
      await fits(page);
      assert.equal(await page.getByRole("dialog").locator("td.wide:has(mark)").first().isVisible(), true);
    });
  }
}

test("a dialog keeps its Close button and the page's place, and Back closes it", () =>
  withReport(
    ["probe", "mined.jsonl", "--ranker", "bm25"],
    async (page) => {
      await inTable(page, "DIV").click();
      const [dialog, place] = [page.getByRole("dialog"), await page.evaluate(() => scrollY)];
      assert.match(await dialog.textContent(), /DIV prefers the first: the overlap with the query is /);
      await dialog.hover();
      await page.mouse.wheel(0, 100_000);
      await page.waitForFunction(() => document.querySelector("dialog[open]").scrollTop > 0);
      await page.mouse.wheel(0, -100_000);
      await page.mouse.wheel(0, 400);
      assert.ok(await page.getByRole("button", { name: "Close" }).evaluate(isUncovered));
      assert.equal(await page.evaluate(() => scrollY), place);
      await page.goBack();
      await closed(page);
      await page.goForward();
      await dialog.waitFor();
    },
    { viewport: { width: 390, height: 700 } },
  ));

test("several runs open by their address, print whole, and keep their names beside a scrolled heat map", () =>
  withReport(
    ["axioms", "--run", "runs", hostileRun, "--depth", "20"],
    async (page) => {
      const map = page.locator("figure").first();
      assert.equal(await map.locator(".row").count(), 4);
      await map.locator(".chart").evaluate((box) => box.scrollTo(10_000, 0));
      const name = await link(map, "minilm").elementHandle();
      await page.waitForFunction((own) => own.getBoundingClientRect().x > 0, name);
      assert.match((await saved(page, HANDS.mouse.press, map)).svg, />minilm<.*differs from the first run/s);
      await page.goto(`${page.url()}#run-3`);
      await page.reload();
      assert.deepEqual(await page.locator(".run[open]").evaluateAll((runs) => runs.map((run) => run.id)), ["run-3"]);
      await fits(page);
      await link(page.locator("#run-3 table"), "M-AND").click();
      assert.match(await page.getByRole("dialog").locator("details[open] summary").textContent(), /^minilm violates it/);
      await HANDS.keyboard.close(page);
      await closed(page);
      assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(20, 23, 28)");
      const height = () => page.locator("#run-1").evaluate((run) => run.offsetHeight);
      const folded = await height();
      await page.emulateMedia({ media: "print" });
      assert.ok((await height()) > 20 * folded);
    },
    { viewport: { width: 390, height: 700 }, colorScheme: "dark" },
  ));

test("a failed check opens the pairs that flipped", () =>
  withReport(["check", "--baseline", "runs/bm25.trec", "--run", "runs/bm25-no-stemmer.trec"], async (page) => {
    assert.match(await page.locator("main > p").first().textContent(), /^FAILED/);
    await link(page.locator("main > p").first(), "STEM-MATCH").click();
    const texts = page.getByRole("dialog").locator("blockquote");
    const [left, right] = await Promise.all([0, 1].map((at) => texts.nth(at).boundingBox()));
    assert.ok(left.y === right.y && left.x < right.x, "the two texts stand side by side");
  }));

test("word weights lie on the original text, with a key and the document's place", () => {
  const subject = ["--run", "runs/bm25.trec", "--query", "24", "--doc", "d459"];
  return withReport(["explain", ...subject, "--method", "occlusion", "--ranker", "bm25"], async (page) => {
    assert.ok((await page.locator("blockquote .up").allTextContents()).includes("overheating"));
    assert.equal(await page.locator("blockquote .down").count(), 0);
    assert.match(await page.locator("main").textContent(), /bm25 ranks d459 at \d+, with a score of .*Key: /s);
  });
});

test("a name opens its meaning in a notebook's frame", () =>
  withReport(["explain", "--run", "runs/minilm.trec", "--query", "22"], async (page) => {
    const srcdoc = readFileSync(join(demo, "report.html"), "utf8");
    const sandbox = "allow-scripts allow-downloads allow-forms";
    await page.evaluate((own) => document.body.prepend(Object.assign(document.createElement("iframe"), own)), { srcdoc, sandbox, width: 900, height: 600 });
    const frame = page.frameLocator("iframe");
    for (let round = 0; round < 2; round++) {
      await frame.locator("main > p a").first().click();
      await frame.getByRole("button", { name: "Close" }).click();
      await frame.getByRole("dialog").waitFor({ state: "hidden" });
      await page.frames()[1].waitForFunction(() => !location.hash);
    }
  }));

for (const command of [
  ["axioms", "--run", hostileRun, "--qrels"],
  ["axioms", "--run", "runs", hostileRun, "--depth", "20"],
  ["check", "--baseline", "runs/bm25.trec", "--run", hostileRun],
  ["explain", "--run", hostileRun, "--query", "24"],
  ["explain", "--run", "runs/bm25.trec", "--query", "24", "--doc", "d459", "--method", "occlusion", "--ranker", "bm25"],
  ["probe", "mined.jsonl", "--ranker", "bm25"],
  ["probe", "edits.jsonl", "--ranker", "bm25"],
  ["fit", "--run", hostileRun],
]) {
  test(`users' text stays text, and fits a phone: ${JSON.stringify(command)}`, () =>
    withReport(
      command,
      async (page) => {
        assert.match(await page.locator("body").textContent(), /<script>document\.title='run'/);
        await fits(page);
      },
      { folder: hostile, viewport: { width: 390, height: 700 } },
    ));
}
