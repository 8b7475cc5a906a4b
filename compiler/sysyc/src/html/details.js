// The pane that explains the pick, and the instruction under the cursor. Its links are addresses of the page itself.

/** A variable's name in an address. The line tells it from others of that name. */
const variableKey = variable => `${data.variables[variable].name}:${data.variables[variable].line}`;

/** The address of a view: {line or variable, stage, row}. */
function address({ line, variable, stage, row }) {
  const parts = [line && `line=${line}`, variable !== undefined && `variable=${variableKey(variable)}`, `stage=${stage}`, row >= 0 && `row=${row}`];
  return "#" + parts.filter(Boolean).join("&");
}

const link = (view, ...text) => element("a", { href: address(view) }, ...text);
const code = text => element("code", {}, text);
const paragraph = (...parts) => element("p", {}, ...parts);
const listed = items => items.flatMap((item, at) => (at ? [", ", item] : [item]));

/** Words between backquotes are code. */
const prose = text => text.split("`").map((part, at) => (at % 2 ? code(part) : part));

function part(title, ...content) {
  return content.flat().length ? [element("h3", {}, title), ...content.flat()] : [];
}

function eventList(pick, isWanted) {
  const counts = new Map();
  if (data.profile) for (const { origin, count } of assemblyRows) counts.set(origin, (counts.get(origin) ?? 0) + count);
  const items = rowsOf(ALLOCATION).flatMap((row, at) => (row.events ?? []).filter(event => row.mark !== "-" && isWanted(event, row)).map(event => {
    const runs = counts.get(row.origin) === undefined ? "" : ` It cost ${plural(counts.get(row.origin), "instruction")} in the run.`;
    const where = link({ ...pick, stage: ALLOCATION, row: at }, event.kind, pick.line || !row.line ? "" : `, line ${row.line}`);
    return element("li", {}, where, ": ", prose(event.reason), runs);
  }));
  return items.length ? [element("ul", { className: "events" }, items)] : [];
}

function touchingStages(pick) {
  const links = touches(pick).flatMap((count, stage) => (count ? [link({ ...pick, stage }, stages[stage].name)] : []));
  return part("Changed by", links.length ? [paragraph(listed(links))] : []);
}

function lineDetails({ line }, stage) {
  const count = rows => rows.filter(row => row.line === line && row.mark !== "-" && isInstruction(row)).length;
  const gone = count(assemblyRows) ? -1 : goneAt({ line });
  const variables = [...new Set(mentionsByLine[line - 1]?.map(it => it.variable))];
  const remarkItem = ({ applied, message, stage }) =>
    element("li", { className: applied ? "applied" : "missed" }, message, stage !== undefined && " ", stage !== undefined && link({ line, stage }, stages[stage].name));
  const ownRemarks = remarks.filter(remark => remark.line === line).map(remarkItem);
  return [
    paragraph(
      `Line ${line} has ${plural(count(rowsOf(stage)), "instruction")} in this stage, and ${count(assemblyRows)} in the assembly. `,
      gone > 0 ? ["The last went in ", link({ line, stage: gone }, stages[gone].name), ". "] : [],
      lineCounts.has(line) && `They make up ${formatCount(lineCounts.get(line))} of the instructions that ran, or ${formatShare(lineCounts.get(line))}.`,
    ),
    ...part("Variables", variables.length ? [paragraph(listed(variables.map(variable => link({ variable, stage }, data.variables[variable].name))))] : []),
    ...part("Remarks", ownRemarks.length ? [element("ul", {}, ownRemarks)] : []),
    ...touchingStages({ line }),
    ...part("The allocator", eventList({ line }, (_, row) => row.line === line)),
  ];
}

function variableDetails({ variable }, stage) {
  const { declaration, kind, function: owner, line } = data.variables[variable];
  const head = paragraph(code(declaration), ` is a ${kind}${owner ? ` of ${owner}` : ""}, from `, link({ line, stage }, `line ${line}`), ".");
  if (kind === "constant") return [head, paragraph("The front end puts its value wherever it is used, so it has no place of its own.")];

  const irStage = Math.min(stage, SELECTION - 1);
  const values = rowsOf(irStage).flatMap((row, at) => (row.mark === "-" ? [] : row.variables ?? [])
    .filter(it => it.defined && it.variable === variable).slice(0, 1).map(it => link({ variable, stage: irStage, row: at }, code(it.names[0]))));
  const gone = goneAt({ variable });
  const fate = gone === 0
    ? "It only ever holds constants, or is never used."
    : gone > 0 && ["Its last value goes in ", link({ variable, stage: gone }, stages[gone].name), ": the code then does without it, or works it out from others."];

  const firstRows = new Map();
  rowsOf(ALLOCATION).forEach((row, at) => row.variables?.forEach(({ variable: held, names: [name] }) => {
    if (held === variable && name && !firstRows.has(name)) firstRows.set(name, at);
  }));
  const registers = [...firstRows].map(([name, row]) => link({ variable, stage: ALLOCATION, row }, code(name)));
  const happened = eventList({ variable }, event => event.variables.includes(variable));
  return [
    head,
    ...part(irStage === stage ? "Values in this stage" : "Values in the final IR", values.length ? [paragraph(listed(values))] : [], fate ? [paragraph(fate)] : values.length ? [] : [paragraph("None.")]),
    ...part("Registers", paragraph(registers.length ? listed(registers) : "None.")),
    ...part("Spills, reloads, rents and moves", happened.length ? happened : paragraph("None.")),
    ...touchingStages({ variable }),
  ];
}

function overview(stage) {
  const hottest = [...lineCounts].sort((a, b) => b[1] - a[1]).slice(0, 8);
  const hotItem = ([line, count]) => element("li", {}, link({ line, stage }, `line ${line}`), `: ${formatShare(count)} `, code(data.source[line - 1]?.trim()));
  const summary = ({ input, timed, library }) => paragraph(
    `On ${input}, ${plural(totalCount, "instruction")} of the program ran${timed ? " between its timers" : ""}, and ${formatCount(library)} of the library. `,
    "The source shows each line's share of the first, and the assembly how often each instruction ran.",
  );
  return [
    paragraph("Pick a line or an instruction to see what came of it. Then pick one of its variables to follow that into the registers."),
    ...(data.profile ? part("Profile", summary(data.profile), element("ul", {}, hottest.map(hotItem))) : []),
  ];
}

function pickDetails(pick, stage) {
  if (pick.line) return lineDetails(pick, stage);
  return pick.variable === undefined ? overview(stage) : variableDetails(pick, stage);
}

/** What there is to say about one row of code. */
function rowDetails(row) {
  const reasons = row?.events?.map(event => element("li", {}, element("b", {}, event.kind), ": ", prose(event.reason))) ?? [];
  return reasons.length ? [paragraph(code(row.text.trim())), element("ul", {}, reasons)] : [];
}

