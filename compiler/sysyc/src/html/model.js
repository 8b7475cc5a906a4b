// What the page knows, apart from how it is shown. Everything that a pane lists is a row:
//   text       what it says
//   line       its source line, or 0
//   mark       how it differs from the stage before: "+", "-", "~" (changed; `was` has the old text) or ">" (moved)
//   variables  the variables that it mentions, each as {variable, names, defined}; `names` are its words for them
//   events     what the register allocator did there

const packed = Uint8Array.from(atob(document.getElementById("data").textContent), byte => byte.charCodeAt(0));
const data = await new Response(new Response(packed).body.pipeThrough(new DecompressionStream("deflate"))).json();
const { machine } = data;

/** A value, a slot or a global in the IR. */
const IR_NAME = /[%&]\d+|@[\w.]+/g;

const stages = [
  ...data.stages,
  { name: "selection", title: "Machine instructions", summary: "cover the IR with the target's instructions, and order them" },
  { name: "allocation", title: "With registers", summary: "give each value a register or a slot" },
];
const [SELECTION, ALLOCATION] = [stages.length - 2, stages.length - 1];

function memoized(compute) {
  const known = new Map();
  return key => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

// The IR.

/** For each stage, the rows of its sections by their numbers. A section that no edit touches is shared. */
const versions = [];
for (const { order, edits } of data.stages) {
  const earlier = versions.at(-1) ?? new Map();
  const applied = section => edits[section].flatMap(([key, text, line, ...holds]) =>
    typeof text === "string" ? [{ key, text, line, holds }] : earlier.get(section).slice(key, key + text));
  versions.push(new Map(order.map(section => [section, edits[section] ? applied(section) : earlier.get(section) ?? []])));
}

const isLabel = row => /^b\d+:/.test(row.text);
const isInstruction = row => /^\s+[^\s.]/.test(row.text) && !row.text.startsWith("  slot ");

/** The names of the values that a row of IR defines, in the order of its `holds`. */
const definedNames = row => (row.text.match(IR_NAME) ?? []).slice(row.text.startsWith("func ") ? 1 : 0).slice(0, row.holds.length);

/** From the names in a section to the variables that hold them. */
const holdersIn = memoized(rows => new Map(rows.flatMap(row => definedNames(row).map((name, at) => [name, row.holds[at]]))));

/** From the key of each row to its place, its block's label, and its block's last row. */
const placesIn = memoized(rows => {
  let block = {};
  return new Map(rows.map((row, place) => {
    if (isLabel(row)) block = { label: row.key };
    if (isInstruction(row)) block.last = row.key;
    return [row.key, { place, block }];
  }));
});

/** The members of one longest rising subsequence. */
function longestRising(numbers) {
  const ends = [];
  for (const number of numbers) {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle].number < number) low = middle + 1;
      else high = middle;
    }
    ends[low] = { number, previous: ends[low - 1] };
  }
  const members = new Set();
  for (let link = ends.at(-1); link; link = link.previous) members.add(link.number);
  return members;
}

/** The keys of the instructions that left their block, or changed places in it. Joining or cutting blocks moves none. */
function movedKeys(before, after) {
  const [old, now] = [placesIn(before), placesIn(after)];
  const moved = new Set();
  const stayed = new Map();
  for (const { key } of after.filter(row => isInstruction(row) && old.has(row.key))) {
    const [{ block: from, place }, { block: to }] = [old.get(key), now.get(key)];
    if (from.label !== to.label && now.has(from.label) && now.get(from.last)?.block !== to) moved.add(key);
    else if (stayed.has(from)) stayed.get(from).push(place);
    else stayed.set(from, [place]);
  }
  for (const places of stayed.values()) {
    const inOrder = longestRising(places);
    places.filter(place => !inOrder.has(place)).forEach(place => moved.add(before[place].key));
  }
  return moved;
}

/** The rows of `after` with their marks, and among them the removed rows, each after the row that it followed. */
function difference(before, after) {
  const [old, now, moved] = [placesIn(before), placesIn(after), movedKeys(before, after)];
  const removedAfter = new Map([[null, []]]);
  let anchor = null;
  for (const row of before) {
    if (!now.has(row.key)) removedAfter.get(anchor).push({ ...row, mark: "-" });
    else if (!moved.has(row.key)) removedAfter.set((anchor = row.key), []);
  }
  const marked = row => {
    const was = before[old.get(row.key)?.place]?.text;
    if (was === undefined) return { ...row, mark: "+" };
    if (was !== row.text) return { ...row, mark: "~", was };
    return moved.has(row.key) ? { ...row, mark: ">" } : row;
  };
  return [...removedAfter.get(null), ...after.flatMap(row => [marked(row), ...(removedAfter.get(row.key) ?? [])])];
}

/** Each section of a stage with its marked rows, and the versions that they come from. */
const comparison = memoized(index => {
  const [earlier, current] = [versions[index - 1] ?? versions[0], versions[index]];
  return [...new Set([...current.keys(), ...earlier.keys()])].map(section => {
    const [before, after] = [earlier.get(section) ?? [], current.get(section) ?? []];
    return { before, after, rows: before === after ? after : difference(before, after) };
  });
});

function irRows(index) {
  const globals = holdersIn(comparison(index)[0].rows);
  return comparison(index).filter(section => section.rows.length).flatMap(({ before, after, rows }) => {
    const withVariables = row => {
      const [holders, defined] = [holdersIn(row.mark === "-" ? before : after), definedNames(row)];
      const variables = (row.text.match(IR_NAME) ?? []).flatMap(name =>
        (holders.get(name) ?? globals.get(name) ?? []).map(variable => ({ variable, names: [name], defined: defined.includes(name) })));
      return { ...row, variables, note: namesOf(variables.filter(it => it.defined)) };
    };
    return [...rows.map(withVariables), { text: "" }];
  });
}

// The back end.

const namesOf = mentions => [...new Set(mentions.map(it => data.variables[it.variable].name))].join(", ");

const events = machine.events.map(([kind, variables, sentences]) =>
  ({ kind, variables, reason: sentences.map(at => machine.sentences[at]).join(" ") }));

function machineRow([text, origin]) {
  if (!origin) return { text };
  const [line, held, happened] = machine.origins[origin - 1];
  const variables = held.map(([variable, register]) => ({ variable, names: machine.registers[register] ?? [] }));
  const row = { text, line, origin, variables, events: happened.map(at => events[at]) };
  row.note = row.events.map(({ kind, variables }) => `${kind} ${namesOf(variables.map(variable => ({ variable })))}`.trim()).join("; ");
  return row;
}

const assemblyRows = machine.assembly.map(machineRow);
data.profile?.counts.forEach((count, at) => (assemblyRows[at].count = count));

/** Before allocation nothing has happened yet, and no variable has a register. */
function selectedRows() {
  const early = row => ({ ...row, variables: row.variables?.map(it => ({ ...it, names: [] })), events: [], note: namesOf(row.variables ?? []) });
  return machine.selected.map(machineRow).map(early);
}

/** What the allocator added is marked, and so is what it dropped. */
function allocatedRows() {
  const [selected, allocated] = [machine.selected.map(machineRow), machine.allocated.map(machineRow)];
  const [known, kept] = [selected, allocated].map(rows => new Set(rows.map(row => row.origin)));
  const rows = [];
  let next = 0;
  for (const row of allocated) {
    if (row.origin && !known.has(row.origin)) {
      rows.push({ ...row, mark: "+" });
      continue;
    }
    while (selected[next].origin && !kept.has(selected[next].origin)) rows.push({ ...selected[next++], mark: "-" });
    next++;
    const places = new Set((row.variables ?? []).map(it => `${data.variables[it.variable].name} in ${it.names[0]}`));
    rows.push({ ...row, note: [row.note, [...places].join(", ")].filter(Boolean).join("; ") });
  }
  const words = [...document.querySelectorAll("#words dt")].map(word => ({ text: `${word.textContent}: ${word.nextElementSibling.textContent}`, prose: true }));
  return [...machine.table.trimEnd().split("\n").map(text => ({ text })), { text: "" }, ...words, { text: "" }, ...rows];
}

const rowsOf = memoized(index => (index === ALLOCATION ? allocatedRows() : index === SELECTION ? selectedRows() : irRows(index)));

// Questions about all the stages. A pick is {line}, {variable} or {}.

const instructionsIn = memoized(rows => rows.filter(isInstruction).length);

function sizeOf(index) {
  if (index >= SELECTION) return machine[index === SELECTION ? "selected" : "allocated"].filter(([, origin]) => origin).length;
  return [...versions[index].values()].reduce((sum, rows) => sum + instructionsIn(rows), 0);
}

function belongs(row, pick) {
  if (pick.line) return row.line === pick.line;
  return row.variables?.some(it => it.variable === pick.variable) ?? false;
}

const changesOf = memoized(index => {
  if (index >= SELECTION) return rowsOf(index).filter(row => row.mark);
  return comparison(index).flatMap(({ before, after, rows }) => (before === after ? [] : rows.filter(row => row.mark)));
});

/** Whether a row of any stage is of the picked line, or gives the picked variable a value. */
function isOwn(row, pick) {
  if (pick.line) return row.line === pick.line;
  return (row.holds ?? row.events.map(event => event.variables)).some(variables => variables.includes(pick.variable));
}

/** How many of the pick's rows each stage adds, removes, changes or moves. */
const touches = pick => stages.map((_, index) => changesOf(index).filter(row => isOwn(row, pick)).length);

/** The first stage from which on the IR has nothing of the pick, or -1 if it lasts. */
function goneAt(pick) {
  const has = sections => [...sections.values()].some(rows => rows.some(row => isOwn(row, pick)));
  const last = versions.findLastIndex(has);
  return last === versions.length - 1 ? -1 : last + 1;
}

// The source.

/** A loop that no pass mentions gets what the stages themselves show. */
function remarksOnSilentLoop({ line, innermost }) {
  if (!data.optimized) return [{ line, message: "not optimized: that takes -O2" }];
  const gone = goneAt({ line });
  if (gone > 0) return [{ line, applied: true, message: "no instruction of its test is left", stage: gone }];
  const message = innermost
    ? "no pass found a form that it rewrites as a whole"
    : "kept as a loop: it holds other loops, and no pass for nests found a form that it rewrites";
  return [{ line, message }];
}

const remarks = [
  ...data.remarks,
  ...data.loops.filter(loop => !data.remarks.some(it => loop.lines.includes(it.line))).flatMap(remarksOnSilentLoop),
];

/** For each source line, the names in it that are variables: {start, end, variable}. */
const mentionsByLine = data.source.map(() => []);
{
  const byName = new Map();
  data.variables.forEach(({ name }, variable) => byName.get(name)?.push(variable) ?? byName.set(name, [variable]));
  let [line, lineStart] = [1, 0];
  const words = /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\])*"|\d[\w.]*|\w+(\s*\()?/g;
  for (const { 0: word, index } of data.source.join("\n").matchAll(words)) {
    while (index > lineStart + data.source[line - 1].length) lineStart += data.source[line++ - 1].length + 1;
    const variable = byName.get(word)?.findLast(at => data.variables[at].line <= line && line <= data.variables[at].until);
    if (variable !== undefined) mentionsByLine[line - 1].push({ start: index - lineStart, end: index - lineStart + word.length, variable });
  }
}

/** How many instructions ran for each source line, if the page has a profile. */
const lineCounts = new Map();
for (const { line, count } of assemblyRows) if (line && count) lineCounts.set(line, (lineCounts.get(line) ?? 0) + count);
const totalCount = assemblyRows.reduce((sum, row) => sum + (row.count ?? 0), 0);

const sourceRows = data.source.map((text, at) => ({ text, line: at + 1, number: at + 1, variables: mentionsByLine[at], count: lineCounts.get(at + 1) }))
  .flatMap(row => [row, ...remarks.filter(remark => remark.line === row.line).map(remark => ({ text: remark.message, remark, prose: true }))]);

