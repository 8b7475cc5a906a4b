// Tests of the --emit=html page, with a real mouse and real keys. test-page.sh runs them.
// Stages are reached through the page's own links and marks, so that the passes may change their names and order.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, afterEach, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const read = name => fs.readFileSync(path.join(__dirname, "../testcases", name), "utf8");

/** Its loop starts at line 7, and line 8 is `sum = sum + x[i] * y[i];`. */
const DOT = read("programs/examples/dot_product.sy");

/** More values than registers, live in a loop and across calls. Line N + 2 reads `vN`. */
const names = Array.from({ length: 40 }, (_, at) => `v${at}`);
const CROWDED = [
  "int main() {",
  ...names.map(name => `  int ${name} = getint();`),
  "  while (getint()) {",
  ...names.map((name, at) => `    ${name} = ${name} * ${names.at(at - 1)} + ${names.at(at - 7)};`),
  "  }",
  ...names.map(name => `  putint(${name});`),
  "  return 0;",
  "}",
].join("\n");

const SUMS = `int main() {
  int a = getint(), b = getint();
  int i = 0;
  while (i < a) {
    int j = 0;
    while (j < b) {
      int sum = (j + a) + b;
      putint(sum);
      j = j + 1;
    }
    i = i + 1;
  }
  return 0;
}`;

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "sysyc-page-"));
const [compiled, faults] = [new Map(), []];
let browser, page;

before(async () => {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
  page = await browser.newPage();
  // Only a test that has failed waits this long.
  page.setDefaultTimeout(120_000);
  page.on("pageerror", error => faults.push(error.stack));
  page.on("request", request => request.isNavigationRequest() || faults.push(`the page loads ${request.url()}`));
});
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(async () => {
  await browser?.close();
  fs.rmSync(folder, { recursive: true });
});

/** Opens the page of a program in a fresh tab, and gives its address. */
async function open(source, flags = "-O2", { hash = "", width = 1400, height = 760 } = {}) {
  if (!compiled.has(flags + source)) {
    const output = path.join(folder, `${compiled.size}.html`);
    fs.writeFileSync(path.join(folder, "a.sy"), source);
    execFileSync(process.env.SYSYC, ["--emit=html", "a.sy", "-o", output, ...flags.split(" ")], { cwd: folder });
    compiled.set(flags + source, pathToFileURL(output).href);
  }
  await page.goto("about:blank");
  await page.setViewportSize({ width, height });
  await page.goto(compiled.get(flags + source) + hash);
  await page.waitForSelector("#stages [aria-selected]");
  return compiled.get(flags + source);
}

const texts = selector => page.locator(selector).allTextContents();
const text = async selector => (await texts(selector)).join("\n");
const count = selector => page.locator(selector).count();
const click = (selector, hasText) => page.locator(selector, { hasText }).first().click();
const pickLine = line => page.locator(`#source [data-number="${line}"]`).click({ position: { x: 10, y: 5 } });
const litLines = () => page.$$eval("#source .picked", rows => rows.map(row => Number(row.dataset.number)));
const stageNumber = async () => Number((await page.getAttribute("#stages [aria-selected]", "id")).split("-")[1]);
const focused = () => page.evaluate(() => document.activeElement.id);

async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Does something that changes the address, and waits until the page has followed. */
async function follow(action) {
  await page.evaluate(() => void (window.followed = new Promise(done => addEventListener("hashchange", () => done(), { once: true }))));
  await action();
  await page.evaluate(() => window.followed);
}

/** Whether the element's upper left corner is on the screen, and not scrolled out of its pane. */
const isInView = selector => page.$eval(selector, it => {
  const { left, top } = it.getBoundingClientRect();
  return it.contains(document.elementFromPoint(left + 5, top + 5));
});

test("a source line lights its IR and its assembly, and an instruction lights its line", async () => {
  await open(DOT);
  await pickLine(8);
  assert.match(await text("#stage .picked"), /mul/);
  assert.match(await text("#assembly .picked"), /mul|mla|madd/);
  assert.doesNotMatch(await text(".picked"), /getarray/);
  await click("#assembly > div", "putint");
  assert.equal((await text("#source .picked")).trim(), "putint(product);");
});

test("a loop says what was done to it, and leads to the stage that did it", async () => {
  await open(DOT);
  assert.ok(await count('#source [data-number="7"] + .remark'));
  await follow(() => page.locator("#source .remark.applied", { hasText: "vectorized" }).locator("a").first().click());
  assert.deepEqual(await litLines(), [7]);
  assert.match(await text("#summary"), /line 7: vectorized/);
  assert.match(await text('#stage [data-mark="+"]'), /mul v4i32/);
});

test("a loop that was left alone says why", async () => {
  for (const [flags, reason] of [["-O2", /^not .*: .*call/m], ["-O0", /not optimized/]]) {
    await open(SUMS, flags);
    for (const line of [4, 6]) assert.ok(await count(`#source [data-number="${line}"] + .remark`), `line ${line} at ${flags}`);
    await pickLine(6);
    assert.match(await text("#details li.missed"), reason);
  }
});

test("a variable shows its values and its registers", async () => {
  await open(DOT, "-O2 --target riscv64");
  await pickLine(8);
  await click("#source button.variable", "sum");
  assert.deepEqual(await litLines(), [5, 8, 11]);
  assert.match(await text("#stage .picked"), /phi.*sum[^]*add.*sum/);
  const registers = await texts('#details h3:text("Registers") + p a');
  const marked = await texts("#assembly .picked mark");
  assert.ok(marked.length && marked.every(name => registers.includes(name)), `${marked} in ${registers}`);
  await follow(() => click('#details h3:text("Values") + p a'));
  assert.match(await text("#stage .cursor"), /= phi/);
});

for (const target of ["aarch64", "riscv64"]) {
  test(`each spill, reload and rent has its variable and its reason, on ${target}`, async () => {
    await open(CROWDED, `-O2 --target ${target}`, { hash: "#stage=allocation" });
    for (const kind of ["spill", "reload", "rent"]) {
      const [, name] = (await text("#stage .note")).match(new RegExp(`${kind} (v\\d+)`));
      await page.selectOption("#variable", { label: `${name} (main, line ${Number(name.slice(1)) + 2})` });
      const event = page.locator("#details .events li", { hasText: new RegExp(`^${kind}`) }).first();
      assert.match(await event.textContent(), new RegExp(`line \\d+: .*${name}\\b.*\\. [A-Z].+\\.$`));
      await follow(() => event.locator("a").click());
      assert.match(await text("#stage .cursor .note"), new RegExp(`${kind} .*${name}`));
      assert.ok(await isInView("#stage .cursor"));
      assert.match(await text("#row-details"), new RegExp(`${kind}: `));
    }
  });

  test(`a call's result is put away on the call's line, and all the allocator's work has a line, on ${target}`, async () => {
    await open(CROWDED, `-O2 --target ${target}`, { hash: "#stage=allocation" });
    const rows = await page.$$eval("#stage > div", rows => rows.map(row => ({ ...row.dataset, text: row.textContent })));
    assert.deepEqual(rows.filter(row => row.mark === "+" && !row.line), []);
    for (const [at, name] of names.entries()) {
      const first = rows.find(row => new RegExp(`(move|spill) ${name}\\b`).test(row.text));
      assert.equal(Number(first.line), at + 2, first.text);
    }
  });
}

test("the vectorizer's code is on the lines that it came of", async () => {
  await open(DOT);
  await follow(() => page.locator("#source .remark.applied", { hasText: "vectorized" }).locator("a").first().click());
  const lines = pattern => page.locator('#stage [data-mark="+"]', { hasText: pattern }).evaluateAll(rows => [...new Set(rows.map(row => row.dataset.line))].sort());
  assert.deepEqual(await lines(/(load|mul) v4i32/), ["8"]);
  assert.ok((await lines(/ = /)).every(line => ["7", "8", "9"].includes(line)));
});

test("every word of the allocator's table is explained", async () => {
  await open(DOT, "-O2", { hash: "#stage=allocation" });
  const [, ...words] = (await texts("#stage > div"))[0].trim().split(/\s+/);
  assert.ok(words.includes("rents"));
  for (const word of words) assert.match(await text("#stage .prose"), new RegExp(`^${word}: \\w+`, "m"));
});

test("with a line picked, the stages that changed it are marked, and each opens at that change", async () => {
  await open(DOT);
  await pickLine(8);
  const touched = await page.$$eval("#stages .touched", items => items.map(item => Number(item.id.split("-")[1])));
  assert.ok(touched.length > 2 && touched.length < (await count("#stages > div")) - 2);
  for (const stage of touched) {
    await press("}");
    assert.equal(await stageNumber(), stage);
    assert.ok(await isInView("#stage .cursor.picked[data-mark]"), `stage ${stage}`);
    assert.equal(await text("#stages [aria-selected] b"), String(await count("#stage .picked[data-mark]")));
  }
  await press("{");
  assert.equal(await stageNumber(), touched.at(-2));
  await click("#stages > div:not(.touched):not(:first-child)");
  assert.equal(await count("#stage .picked[data-mark]"), 0);
});

test("the lit rows are counted, and next and previous bring each into view", async () => {
  await open(DOT, "-O2", { hash: "#line=8", height: 400 });
  const [lit, counter] = [await count("#assembly .picked"), "#assembly-pane output"];
  assert.equal(await text(counter), `1 of ${lit}`);
  await click('#assembly-pane button[data-step="-1"]');
  assert.equal(await text(counter), `${lit} of ${lit}`);
  await press("4");
  for (let at = 1; at <= lit; at++) {
    await press("n");
    assert.equal(await text(counter), `${at} of ${lit}`);
    assert.ok(await isInView("#assembly .cursor.picked"));
  }
  await press("p");
  assert.equal(await text(counter), `${lit - 1} of ${lit}`);
});

test("a pick is undone by a second click, by Escape, by the button and by Back", async () => {
  await open(DOT);
  for (const undo of [() => pickLine(8), () => press("Escape"), () => click("#clear"), () => follow(() => page.goBack())]) {
    await pickLine(8);
    assert.deepEqual(await litLines(), [8]);
    await undo();
    assert.equal(await count(".code .picked, .touched"), 0);
  }
});

test("a changed operand is marked, and values keep their numbers", async () => {
  await open(SUMS, "--passes=reassociate");
  const earlier = await texts("#stage > div");
  await press("]");
  assert.deepEqual([await count('#stage [data-mark="+"]'), await count('#stage [data-mark="-"]')], [2, 2]);
  const [, now, was] = (await text('#stage [data-mark="~"]')).match(/putint\((%\d+)\).*putint\((%\d+)\)/);
  assert.deepEqual([await text("#stage ins"), await text("#stage del")], [now, was]);
  assert.ok(!earlier.join().includes(now));
  for (const row of await texts("#stage > div:not([data-mark])")) assert.ok(earlier.includes(row), row);
  await press(".");
  assert.ok(await isInView("#stage .cursor[data-mark]"));
  await click("#removed");
  assert.equal(await count('#stage [data-mark="-"]'), 0);
});

test("every stage of a larger program can be shown, and marks a change or makes a remark", async () => {
  await open(read("benchmarks/sieve.sy"));
  const stages = await count("#stages > div");
  // The last two are machine code.
  for (let stage = 1; stage < stages - 2; stage++) {
    await press("]");
    assert.ok(await count("#stage [data-mark], #summary a"), await text("#stage-name"));
  }
  await press("]", "]");
  assert.equal(await stageNumber(), stages - 1);
});

test("the keys alone reach the assembly, scroll it, and pick an instruction and its variable", async () => {
  await open(DOT);
  const stops = [];
  for (let tabs = 0; tabs < 4; tabs++) stops.push(await press("Tab").then(focused));
  assert.deepEqual(stops, ["source", "stages", "stage", "assembly"]);
  const call = (await texts("#assembly > div")).findIndex(row => row.includes("putint"));
  assert.ok(!(await isInView(`#assembly-${call}`)));
  await press("PageDown", "PageDown");
  assert.ok(await page.$eval("#assembly", list => list.scrollTop > 0));
  await click("#assembly > div", "putint");
  await press("Escape", "ArrowUp", "ArrowDown", "Enter");
  assert.deepEqual(await litLines(), [20]);
  await press("1", "v");
  assert.equal(await text("#details-name"), "Variable product");
  await press("2", "ArrowDown", "ArrowDown", "ArrowUp");
  assert.equal(await stageNumber(), 1);
  await press("?");
  assert.ok(await page.isVisible("#help"));
});

test("the arrows scroll a pane both ways", async () => {
  await open(DOT, "-O2", { width: 1010, height: 300 });
  await press("1", ...Array(20).fill("ArrowDown"), "ArrowRight");
  assert.deepEqual(await page.$eval("#source", list => [list.scrollTop > 0, list.scrollLeft > 0]), [true, true]);
});

test("the address follows the view, and a link works in a new tab and in an open one", async () => {
  const address = await open(DOT, "-O2", { hash: "#stage=2&line=8" });
  assert.deepEqual([await stageNumber(), await litLines()], [2, [8]]);
  await follow(() => page.goto(`${address}#line=20&stage=1`));
  assert.deepEqual([await stageNumber(), await litLines()], [1, [20]]);
  await follow(() => page.goto(`${address}#variable=n:15&stage=allocation`));
  assert.deepEqual(await litLines(), [15, 18]);
  await follow(() => page.goto(`${address}#line=999&stage=nothing&variable=%&row=99999`));
  assert.deepEqual([await stageNumber(), await litLines()], [0, []]);
  await pickLine(9);
  await press("]");
  assert.equal(page.url(), `${address}#line=9&stage=1`);
});

test("all panes are on the screen at any width", async () => {
  for (const width of [1400, 880, 380]) {
    await open(DOT, "-O2", { hash: "#line=8", width });
    for (const pane of ["#source .picked", "#stages [aria-selected]", "#stage .cursor", "#assembly .cursor", "#pick-details p"]) {
      assert.ok(await isInView(pane), `${pane} at ${width} pixels`);
    }
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  }
});

for (const target of ["aarch64", "riscv64"]) {
  test(`with an input, the source and the assembly show the profile, on ${target}`, async () => {
    fs.writeFileSync(path.join(folder, "a.in"), "30 41");
    await open(SUMS, `-O2 --target ${target} --input a.in`);
    const counts = async pattern => (await page.locator("#assembly > div", { hasText: pattern }).locator(".count").allTextContents());
    assert.deepEqual(await counts("getint"), ["1", "1"]);
    const number = shown => Number(shown.replace(/[,%]/g, ""));
    const sum = list => list.reduce((total, shown) => total + number(shown), 0);
    assert.equal(sum(await counts("putint")), 30 * 41);
    assert.ok(Math.abs(sum(await texts("#source .count")) - 100) < 1);
    assert.ok(number(await text('#source [data-number="8"] .count')) > 10);
    await follow(() => click("#details li a", "line 8"));
    assert.match(await text("#details"), new RegExp(`make up ${sum(await texts("#assembly .picked .count")).toLocaleString("en-US")} of`));
  });
}

test("the program's text is shown, never run", async () => {
  const comment = "// </script><img src=x><!-- @DATA@ 中文";
  await open(`${comment}\nint main() { putf("<b>"); return 0; }`);
  assert.equal((await texts("#source > div"))[0], comment);
  assert.match(await text("#stage"), /"<b>"/);
});
