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

const folder = mkdtempSync(join(tmpdir(), "exir-"));
cpSync(join(project, "data/demo"), folder, { recursive: true });
const rewrite = (name, change) => {
  const lines = readFileSync(join(folder, name), "utf8").trim().split("\n");
  writeFileSync(join(folder, name), lines.map(change).join("\n"));
};
rewrite("topics.tsv", (line) => `${line} ${HOSTILE}`);
rewrite("docs.jsonl", (line) => JSON.stringify({ ...JSON.parse(line), title: `${HOSTILE} ${JSON.parse(line).title}` }));
const hostileRun = HOSTILE.replaceAll("/", "");
cpSync(join(folder, "runs/minilm.trec"), join(folder, hostileRun));

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Makes a report, opens it, and afterwards checks that nothing ran, failed or left the page. */
async function withReport(command, use, options = {}) {
  const made = spawnSync(exir, [...command, "--output", "report.html"], { cwd: folder, encoding: "utf8" });
  assert.ok(made.status === 0 || made.status === 1, made.stderr);
  const page = await browser.newPage(options);
  const problems = [];
  const address = pathToFileURL(join(folder, "report.html")).href;
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url() === address || problems.push(request.url()));
  await page.goto(address);
  await use(page);
  assert.match(await page.title(), /· exir$/);
  assert.equal(await page.locator("img, script").count(), 1);
  assert.match(await page.locator("body").textContent(), /<script>document\.title='run'/);
  assert.deepEqual(problems, []);
  await page.close();
}

const column = (table, number) => table.locator(`tbody td:nth-child(${number})`).allTextContents();

async function opensViolation(page, axiom) {
  await page.getByRole("button", { name: axiom, exact: true }).first().focus();
  await page.keyboard.press("Enter");
  const dialog = page.getByRole("dialog");
  assert.match(await dialog.textContent(), /Rule:/);
  const [left, right] = await Promise.all([0, 1].map((at) => dialog.locator("blockquote").nth(at).boundingBox()));
  assert.ok(left.y === right.y && left.x < right.x, "the two texts stand side by side");
  assert.ok((await dialog.locator("mark").count()) > 0);
  await page.keyboard.press("Escape");
  assert.equal(await page.getByRole("dialog").count(), 0);
}

test("a diagnosis sorts, opens a violation and a ranking, and saves a chart", () =>
  withReport(["axioms", "--run", hostileRun, "--qrels"], async (page) => {
    const table = page.locator("table").first();
    for (const sign of [-1, 1]) {
      await table.getByRole("button", { name: "Decides" }).click();
      const counts = (await column(table, 3)).map((text) => Number(text.replaceAll(",", "")));
      assert.deepEqual(counts, counts.toSorted((a, b) => sign * (a - b)));
    }
    await opensViolation(page, "M-AND");
    await page.getByRole("button", { name: "24", exact: true }).click();
    assert.equal((await column(page.getByRole("dialog"), 1)).length, 10);
    await page.getByRole("button", { name: "Close" }).click();
    const [download] = await Promise.all([page.waitForEvent("download"), page.locator(".save").first().click()]);
    assert.match(readFileSync(await download.path(), "utf8"), /^<svg xmlns=.*TFC1/s);
  }));

test("several runs get a heat map, and fit a narrow dark screen", () =>
  withReport(
    ["axioms", "--run", "runs", hostileRun, "--depth", "20"],
    async (page) => {
      assert.equal(await page.locator('svg[data-name="agreement-by-run"] .row').count(), 4);
      await page.locator("td a").first().click();
      assert.ok(await page.locator("#run-1 svg").first().isVisible());
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(20, 23, 28)");
    },
    { viewport: { width: 375, height: 700 }, colorScheme: "dark" },
  ));

test("a failed check opens the pairs that flipped", () =>
  withReport(["check", "--baseline", "runs/bm25.trec", "--run", "runs/bm25-no-stemmer.trec"], async (page) => {
    assert.match(await page.locator("main > p").first().textContent(), /^FAILED/);
    await opensViolation(page, "STEM-MATCH");
  }));

test("a comparison has both lists side by side", () =>
  withReport(["compare", "--baseline", "runs/bm25.trec", "--run", hostileRun], async (page) => {
    const lists = page.locator("table", { hasText: "Before" });
    assert.equal(await lists.count(), 5);
    assert.equal(await lists.first().locator("tbody tr").count(), 10);
  }));

test("a probe opens its worst violations", () => {
  execFileSync(exir, ["dataset", "mine", "--cap", "5", "--output", "mined.jsonl"], { cwd: folder, stdio: "ignore" });
  return withReport(["probe", "mined.jsonl", "--ranker", "bm25"], (page) => opensViolation(page, "DIV"));
});

test("word weights lie on the original text", () => {
  const subject = ["--run", "runs/bm25.trec", "--query", "24", "--doc", "d459"];
  return withReport(["explain", ...subject, "--method", "occlusion", "--ranker", "bm25"], async (page) => {
    assert.ok((await page.locator("blockquote .up").allTextContents()).includes("overheating"));
  });
});
