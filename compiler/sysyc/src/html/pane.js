// A pane lists rows. It is one tab stop, with a cursor of its own, and it counts the rows that belong to the pick.

/** An element with these properties and children. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(child => child || child === 0));
  return made;
}

const formatCount = count => count.toLocaleString("en-US");
const formatShare = count => `${(100 * count / totalCount).toFixed(1)}%`;
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

const WORD = /[%&@$]?-?\w+/g;

/** `text`, with `wrap(word, start)` in the place of each word for which it gives something. */
function withWords(text, wrap) {
  const parts = [];
  let done = 0;
  for (const { 0: word, index } of text.matchAll(WORD)) {
    const wrapped = wrap(word, index);
    if (wrapped) parts.push(text.slice(done, index), wrapped), (done = index + word.length);
  }
  return [...parts, text.slice(done)];
}

/** The words of `text` that `other` lacks, or has elsewhere, get the element `tag`. */
function withDifferences(text, other, tag) {
  const [own, others] = [text.match(WORD) ?? [], other.match(WORD) ?? []];
  let at = -1;
  const differs = word => (own.length === others.length ? others[at] !== word : !others.includes(word));
  return withWords(text, word => (at++, differs(word) && element(tag, {}, word)));
}

class Pane {
  /** `content(row, isPicked)` gives what a row shows. */
  constructor(id, content) {
    this.list = document.getElementById(id);
    this.section = this.list.closest("section");
    this.content = content;
    this.rows = [];
    this.matches = [];
    this.cursor = -1;
  }

  show(rows) {
    [this.rows, this.matches, this.cursor] = [rows, [], -1];
    const hottest = rows.reduce((most, row) => Math.max(most, row.count ?? 0), 0);
    const fragment = document.createDocumentFragment();
    rows.forEach((row, at) => {
      const shown = fragment.appendChild(element("div", { id: `${this.list.id}-${at}`, role: "option" }, this.content(row, false)));
      for (const name of ["line", "mark", "number"]) if (row[name]) shown.dataset[name] = row[name];
      if (row.prose) shown.className = row.remark ? `prose remark ${row.remark.applied ? "applied" : "missed"}` : "prose";
      else if (!row.number && /^\S/.test(row.text)) shown.className = "heading";
      if (row.events?.length) shown.title = row.events.map(event => event.reason).join("\n").replaceAll("`", "");
      if (row.count) shown.style.setProperty("--heat", `${100 * row.count / hottest}%`);
    });
    this.list.replaceChildren(fragment);
    this.list.removeAttribute("aria-activedescendant");
  }

  elementAt(at) {
    return document.getElementById(`${this.list.id}-${at}`);
  }

  /** The place of the row that holds this element, or -1. */
  placeOf(target) {
    return Number(target.closest("[role=option]")?.id.split("-").at(-1) ?? -1);
  }

  placesWhere(wanted) {
    return this.rows.flatMap((row, at) => (wanted(row) ? [at] : []));
  }

  /** Lights the rows that are `wanted`, and shows beside the scroll bar where they are. */
  light(wanted) {
    const redraw = (at, isPicked) => {
      const shown = this.elementAt(at);
      shown.classList.toggle("picked", isPicked);
      shown.ariaSelected = isPicked;
      shown.replaceChildren(...this.content(this.rows[at], isPicked).filter(Boolean));
    };
    this.matches.forEach(at => redraw(at, false));
    this.matches = this.placesWhere(wanted);
    this.matches.forEach(at => redraw(at, true));
    const heights = new Set(this.matches.map(at => Math.floor(200 * at / this.rows.length) / 2));
    this.section.querySelector(".track").replaceChildren(...[...heights].map(top => element("i", { style: `top: ${top}%` })));
    this.count();
  }

  count() {
    const position = this.matches.indexOf(this.cursor) + 1;
    const counter = this.section.querySelector(".matches");
    counter.hidden = !this.matches.length;
    counter.querySelector("output").value = position ? `${position} of ${this.matches.length}` : `${this.matches.length} lit`;
  }

  moveTo(at) {
    const shown = this.elementAt(at);
    if (!shown) return;
    this.elementAt(this.cursor)?.classList.remove("cursor");
    this.cursor = at;
    shown.classList.add("cursor");
    this.list.setAttribute("aria-activedescendant", shown.id);
    this.count();
    const { scrollTop, clientHeight } = this.list;
    const [above, below] = [scrollTop - shown.offsetTop, shown.offsetTop + shown.offsetHeight - scrollTop - clientHeight];
    // A step just over the edge scrolls by that step. A jump puts the row where what follows it can be read.
    if (Math.max(above, below) > 3 * shown.offsetHeight) this.list.scrollTop = shown.offsetTop - clientHeight / 4;
    else if (above > 0) this.list.scrollTop -= above;
    else if (below > 0) this.list.scrollTop += below;
  }

  /** The first row that the pane's scroll position shows. */
  topPlace() {
    return this.rows.findIndex((_, at) => this.elementAt(at).offsetTop >= this.list.scrollTop);
  }

  moveBy(rows) {
    const at = this.cursor < 0 ? this.topPlace() : this.cursor + rows;
    this.moveTo(Math.min(Math.max(at, 0), this.rows.length - 1));
  }

  pageRows() {
    return Math.max(1, Math.floor(this.list.clientHeight / (this.elementAt(0)?.offsetHeight || 1)) - 1);
  }

  /** Goes to the next of these places in a direction, round and round. */
  step(places, direction) {
    const next = direction > 0 ? places.find(at => at > this.cursor) ?? places[0] : places.findLast(at => at < this.cursor) ?? places.at(-1);
    this.moveTo(next);
  }
}

