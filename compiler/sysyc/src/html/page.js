// The page's data: `pieces` holds each distinct function text once, as [text, source line] rows, and a stage lists
// its pieces by index. A stage with `compare` is shown against the one before it.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const [source, stages, stage, assembly] = ["source", "stages", "stage", "assembly"].map(id => document.getElementById(id));
const MAX_TABLE_CELLS = 16e6;
let pickedLine = 0;
let shownStage = 0;

// Values and blocks are numbered afresh in every stage, so numbers must not count as changes.
const withoutNumbers = ([text, line]) => line + text.replace(/([%&]|\bb)\d+/g, "$1");

// Marks rows as kept, added or removed, by the longest common subsequence.
function difference(before, after) {
  const [a, b] = [before.map(withoutNumbers), after.map(withoutNumbers)];
  let start = 0, endA = a.length, endB = b.length;
  while (start < endA && start < endB && a[start] === b[start]) start++;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) endA--, endB--;

  const width = endB - start + 1;
  const cells = (endA - start + 1) * width;
  const cell = (i, j) => (i - start) * width + j - start;
  const common = cells <= MAX_TABLE_CELLS ? new Uint16Array(cells) : null;
  for (let i = endA - 1; common && i >= start; i--) {
    for (let j = endB - 1; j >= start; j--) {
      common[cell(i, j)] = a[i] === b[j] ? common[cell(i + 1, j + 1)] + 1 : Math.max(common[cell(i + 1, j)], common[cell(i, j + 1)]);
    }
  }
  // Without room for the table, a row counts as removed if its like does not come again.
  const lastInB = new Map(b.map((key, j) => [key, j]));
  const isRemoved = (i, j) => (common ? common[cell(i + 1, j)] >= common[cell(i, j + 1)] : !(lastInB.get(a[i]) > j));

  const rows = after.slice(0, start);
  for (let i = start, j = start; i < endA || j < endB; ) {
    if (i < endA && j < endB && a[i] === b[j]) rows.push(after[j++]), i++;
    else if (j === endB || (i < endA && isRemoved(i, j))) rows.push([...before[i++], "-"]);
    else rows.push([...after[j++], "+"]);
  }
  return rows.concat(after.slice(endB));
}

const nameOf = piece => /^func \S+ (@[^(]+)/.exec(piece[0][0])?.[1] ?? "";
const piecesOf = index => data.stages[index].pieces.map(piece => data.pieces[piece]);
const joined = pieces => pieces.flatMap(piece => [...piece, ["", 0]]);

function rowsOf(index) {
  if (!data.stages[index].compare) return joined(piecesOf(index));
  const earlier = new Map(piecesOf(index - 1).map(piece => [nameOf(piece), piece]));
  const pieces = piecesOf(index).map(piece => {
    const before = earlier.get(nameOf(piece)) ?? [];
    earlier.delete(nameOf(piece));
    return before === piece ? piece : difference(before, piece);
  });
  return joined([...pieces, ...[...earlier.values()].map(piece => difference(piece, []))]);
}

function fill(pane, rows) {
  const fragment = document.createDocumentFragment();
  for (const [text, line, mark] of rows) {
    const row = fragment.appendChild(document.createElement("div"));
    row.textContent = text;
    if (line) row.dataset.line = line;
    if (mark) row.dataset.mark = mark;
    if (pane !== source && /^\S/.test(text)) row.className = "heading";
  }
  pane.replaceChildren(fragment);
}

function reveal(pane, row) {
  if (row && (row.offsetTop < pane.scrollTop || row.offsetTop + row.offsetHeight > pane.scrollTop + pane.clientHeight)) {
    pane.scrollTop = row.offsetTop - pane.clientHeight / 4;
  }
}

function light(pane, scroll) {
  pane.querySelectorAll(".picked").forEach(row => row.classList.remove("picked"));
  pane.querySelectorAll(`[data-line="${pickedLine}"]`).forEach(row => row.classList.add("picked"));
  if (scroll) reveal(pane, pane.querySelector('.picked:not([data-mark="-"])'));
}

// The address keeps the view, so that it survives a reload and can be shared.
function remember() {
  history.replaceState(null, "", `#line=${pickedLine}&stage=${shownStage}`);
}

function pickLine(line, clickedPane) {
  pickedLine = line;
  for (const pane of [source, stage, assembly]) light(pane, pane !== clickedPane);
  remember();
}

function showStage(index) {
  if (!data.stages[index]) return;
  stages.children[shownStage].removeAttribute("aria-current");
  shownStage = index;
  stages.children[index].setAttribute("aria-current", "step");
  reveal(stages, stages.children[index]);
  document.getElementById("stage-name").textContent = data.stages[index].title;
  fill(stage, rowsOf(index));
  reveal(stage, stage.querySelector("[data-mark]"));
  light(stage, true);
  remember();
}

document.getElementById("title").textContent = document.title;
fill(source, data.source.map((text, index) => [text, index + 1]));
fill(assembly, data.assembly);
data.stages.forEach(({ name }, index) => {
  const button = stages.appendChild(document.createElement("button"));
  button.textContent = name;
  button.appendChild(document.createElement("small")).textContent = piecesOf(index).flat().filter(row => row[1]).length || "";
  button.title = "The figure counts its instructions";
  button.onclick = () => showStage(index);
});
for (const pane of [source, stage, assembly]) {
  pane.onclick = ({ target }) => {
    if (target.dataset.line) pickLine(Number(target.dataset.line), pane);
  };
}
document.onkeydown = event => {
  const stageStep = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const lineStep = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.altKey || event.ctrlKey || event.metaKey || !(stageStep || lineStep)) return;
  event.preventDefault();
  if (stageStep) showStage(shownStage + stageStep);
  else pickLine(Math.min(Math.max(pickedLine + lineStep, 1), data.source.length));
};

const wanted = new URLSearchParams(location.hash.slice(1));
const wantedStage = Number(wanted.get("stage"));
pickLine(Number(wanted.get("line")) || 0);
showStage(data.stages[wantedStage] ? wantedStage : 0);
