// The view, and what changes it: the mouse, the keys and the address.

const byId = id => document.getElementById(id);

/** The pick is {line}, {variable} or {}. */
let pick = {};
let shownStage = -1;
const hasPick = () => Boolean(pick.line) || pick.variable !== undefined;

// What the rows show.

function countCell(row, text) {
  return data.profile && element("span", { className: "count", title: row.count ? `${plural(row.count, "instruction")} ran` : "" }, row.count ? text(row.count) : "");
}

/** In the picked line the variables are links; elsewhere the picked variable stands out. */
function sourceContent(row, isPicked) {
  if (row.remark) return [row.text, row.remark.stage !== undefined && element("a", { href: address(row.remark), tabIndex: -1 }, stages[row.remark.stage].name)];
  const wrap = (word, start) => {
    const variable = row.variables.find(it => it.end === start + word.length)?.variable;
    if (!isPicked || variable === undefined) return null;
    const [prefix, name] = [word.slice(0, -data.variables[variable].name.length), data.variables[variable].name];
    if (pick.line) return element("span", {}, prefix, element("button", { className: "variable", tabIndex: -1, value: variable, title: `Follow ${name}` }, name));
    return variable === pick.variable && element("span", {}, prefix, element("mark", {}, name));
  };
  return [countCell(row, formatShare), ...withWords(row.text, wrap)];
}

function codeContent(row, isPicked) {
  const names = isPicked ? row.variables?.filter(it => it.variable === pick.variable).flatMap(it => it.names) ?? [] : [];
  let text = [row.text];
  if (names.length) text = withWords(row.text, word => names.includes(word) && element("mark", {}, word));
  else if (row.was) text = withDifferences(row.text, row.was, "ins");
  const was = row.was && element("span", { className: "was" }, withDifferences(row.was, row.text, "del"));
  return [...text, row.note && element("span", { className: "note" }, row.note), was];
}

const source = new Pane("source", sourceContent);
const stage = new Pane("stage", codeContent);
const assembly = new Pane("assembly", (row, isPicked) => [countCell(row, formatCount), ...codeContent(row, isPicked)]);
const panes = [source, stage, assembly];
const stageList = byId("stages");

// Changing the view.

/** Where each run of marked rows starts. With a pick, only its own rows count. */
function changePlaces() {
  const places = stage.placesWhere(row => row.mark && (!hasPick() || belongs(row, pick)));
  return places.filter((at, index) => places[index - 1] !== at - 1);
}

function showStage(index) {
  stageList.children[shownStage]?.removeAttribute("aria-selected");
  shownStage = index;
  const item = stageList.children[index];
  item.ariaSelected = true;
  stageList.setAttribute("aria-activedescendant", item.id);
  item.scrollIntoView({ block: "nearest" });
  byId("stage-name").textContent = stages[index].title;
  stage.show(rowsOf(index).filter(row => row.mark !== "-" || byId("removed").checked));
  const { name, summary } = stages[index];
  const said = data.remarks.filter(remark => remark.stage === index);
  const remarkLink = ({ line, message, applied }) => element("span", { className: applied ? "applied" : "missed" }, link({ line, stage: index }, `line ${line}`), `: ${message}`);
  byId("summary").replaceChildren(element("span", {}, element("b", {}, name), `: ${summary}.`), ...said.map(remarkLink));
}

function markStages() {
  const counts = hasPick() ? touches(pick) : [];
  [...stageList.children].forEach((item, index) => {
    item.classList.toggle("touched", counts[index] > 0);
    item.querySelector("b").textContent = counts[index] || "";
  });
  stageList.classList.toggle("picking", hasPick());
}

function explainRow(pane) {
  byId("row-details").replaceChildren(...rowDetails(pane?.rows[pane.cursor]));
}

/** Shows a view: {line or variable, stage, row}. The pane `kept` stays where it is. */
function show(view, kept) {
  const [isNewPick, isNewStage] = [view.line !== pick.line || view.variable !== pick.variable, view.stage !== shownStage];
  pick = { line: view.line, variable: view.variable };
  if (isNewStage) showStage(view.stage);
  for (const pane of isNewPick ? panes : isNewStage ? [stage] : []) {
    pane.light(row => hasPick() && belongs(row, pick));
    const first = pane === stage ? changePlaces()[0] ?? pane.matches[0] ?? stage.rows.findIndex(row => row.mark) : pane.matches[0];
    if (pane !== kept && (hasPick() || isNewStage && pane === stage)) pane.moveTo(view.stage === ALLOCATION && !hasPick() ? 0 : first);
  }
  if (view.row !== undefined) stage.moveTo(stage.rows.indexOf(rowsOf(view.stage)[view.row]));
  markStages();
  const changes = changePlaces().length;
  byId("changes").hidden = !changes;
  byId("changes").querySelector("output").value = plural(changes, "change");
  byId("variable").value = pick.variable ?? "";
  byId("clear").hidden = !hasPick();
  byId("details-name").textContent = pick.line ? `Line ${pick.line}` : hasPick() ? `Variable ${data.variables[pick.variable].name}` : "Details";
  byId("pick-details").replaceChildren(...pickDetails(pick, shownStage));
  explainRow(view.row === undefined ? kept : stage);
}

/** A new pick goes into the history, so that Back undoes it. */
function choose(newPick, kept) {
  history.pushState(null, "", address({ ...newPick, stage: shownStage }));
  show({ ...newPick, stage: shownStage }, kept);
}

function goToStage(index) {
  if (!stages[index]) return;
  history.replaceState(null, "", address({ ...pick, stage: index }));
  show({ ...pick, stage: index });
}

function goToTouchingStage(direction) {
  const touching = touches(pick).flatMap((count, index) => (count ? [index] : []));
  if (!hasPick()) goToStage(shownStage + direction);
  else goToStage(direction > 0 ? touching.find(index => index > shownStage) : touching.findLast(index => index < shownStage));
}

/** What an address does not give, or gives wrongly, is left at its default. */
function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const number = name => (/^\d+$/.test(wanted.get(name)) ? Number(wanted.get(name)) : undefined);
  const variable = data.variables.findIndex(({ name }, at) => [variableKey(at), name].includes(wanted.get("variable")));
  const line = data.source.length && !(number("line") <= data.source.length) ? undefined : number("line") || undefined;
  const stage = stages[number("stage")] ? number("stage") : Math.max(stages.findIndex(({ name }) => name === wanted.get("stage")), 0);
  show({ ...(variable < 0 ? { line } : { variable }), stage, row: number("row") });
}

/** A click on a row, or Enter. On the row that has the cursor and the pick already, it undoes the pick. */
function activate(pane, at) {
  const [row, isAgain] = [pane.rows[at], pane.cursor === at];
  if (!row) return;
  pane.moveTo(at);
  if (row.remark?.stage !== undefined) location.hash = address(row.remark);
  else if (row.line && row.line === pick.line && isAgain) choose({}, pane);
  else if (row.line && (pane === source ? row.line !== pick.line : !belongs(row, pick))) choose({ line: row.line }, pane);
  else explainRow(pane);
}

/** Follows the first variable of the cursor's row, or the one after that which is picked. */
function nextVariable(pane) {
  const variables = [...new Set(pane.rows[pane.cursor]?.variables?.map(it => it.variable))];
  if (variables.length) choose({ variable: variables[(variables.indexOf(pick.variable) + 1) % variables.length] }, pane);
}

// The keys. Each table gives what a key does; the first that knows the key wins.

function paneKeys(pane) {
  return {
    ArrowUp: () => pane.moveBy(-1),
    ArrowDown: () => pane.moveBy(1),
    PageUp: () => pane.moveBy(-pane.pageRows()),
    PageDown: () => pane.moveBy(pane.pageRows()),
    Home: () => pane.moveTo(0),
    End: () => pane.moveTo(pane.rows.length - 1),
    ArrowLeft: () => (pane.list.scrollLeft -= 60),
    ArrowRight: () => (pane.list.scrollLeft += 60),
    Enter: () => activate(pane, pane.cursor),
    " ": () => activate(pane, pane.cursor),
  };
}

const stageKeys = {
  ArrowUp: () => goToStage(shownStage - 1),
  ArrowDown: () => goToStage(shownStage + 1),
  ArrowLeft: () => goToStage(shownStage - 1),
  ArrowRight: () => goToStage(shownStage + 1),
  Home: () => goToStage(0),
  End: () => goToStage(ALLOCATION),
};

/** While nothing has the focus. */
const bodyKeys = {
  ...stageKeys,
  ArrowUp: () => choose({ line: Math.max((pick.line ?? 0) - 1, 1) }),
  ArrowDown: () => choose({ line: Math.min((pick.line ?? 0) + 1, data.source.length) }),
};

/** `pane` has the focus, or is the stage's. */
function commonKeys(pane) {
  const stops = [source.list, stageList, stage.list, assembly.list, byId("details")];
  return {
    ...Object.fromEntries(stops.map((stop, at) => [at + 1, () => stop.focus()])),
    n: () => pane.step(pane.matches, 1),
    p: () => pane.step(pane.matches, -1),
    ".": () => stage.step(changePlaces(), 1),
    ",": () => stage.step(changePlaces(), -1),
    "]": () => goToStage(shownStage + 1),
    "[": () => goToStage(shownStage - 1),
    "}": () => goToTouchingStage(1),
    "{": () => goToTouchingStage(-1),
    v: () => nextVariable(pane),
    Escape: () => hasPick() && choose({}),
    "?": () => byId("help").showModal(),
  };
}

document.onkeydown = event => {
  const { target, key } = event;
  // Some layouts need AltGr, which counts as Ctrl and Alt, for the brackets.
  const isShortcut = (event.altKey || event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (isShortcut || byId("help").open || target === byId("variable")) return;
  const pane = panes.find(it => it.list === target);
  const own = pane ? paneKeys(pane) : target === stageList ? stageKeys : target === document.body || target === document ? bodyKeys : {};
  const action = own[key] ?? commonKeys(pane ?? stage)[key];
  if (!action) return;
  event.preventDefault();
  action();
  explainRow(pane ?? stage);
};

// The mouse, and the start.

for (const pane of panes) {
  pane.list.onclick = ({ target }) => {
    if (target.matches("button.variable")) choose({ variable: Number(target.value) }, pane);
    else if (!target.matches("a") && getSelection().isCollapsed) activate(pane, pane.placeOf(target));
    pane.list.focus({ preventScroll: true });
  };
  pane.section.querySelectorAll("button[data-step]").forEach(button => (button.onclick = () => {
    pane.step(button.closest("#changes") ? changePlaces() : pane.matches, Number(button.dataset.step));
    explainRow(pane);
  }));
}
stages.forEach(({ name, summary }, index) => {
  const properties = { id: `stages-${index}`, role: "option", title: summary, onclick: () => goToStage(index) };
  stageList.append(element("div", properties, element("span", {}, name), element("b", {}), element("small", {}, sizeOf(index))));
});
data.variables.forEach(({ name, function: owner, line }, variable) =>
  byId("variable").append(element("option", { value: variable }, `${name} (${owner ? `${owner}, ` : ""}line ${line})`)));
byId("variable").onchange = ({ target }) => choose(target.value ? { variable: Number(target.value) } : {});
byId("clear").onclick = () => choose({});
byId("open-help").onclick = () => byId("help").showModal();
byId("removed").onchange = ({ target }) => {
  document.body.classList.toggle("without-removed", !target.checked);
  const index = shownStage;
  stageList.children[index].removeAttribute("aria-selected");
  shownStage = -1;
  show({ ...pick, stage: index });
};
byId("title").textContent = document.title;
window.onhashchange = followAddress;
source.show(sourceRows);
assembly.show(assemblyRows);
followAddress();
