// A sortable, searchable table or tree. Only the rows in sight are elements, so its size is free.

import { recall, recallNumbers, remember } from "./address.js";
import { clamp, el, icon, onKeys, replace } from "./dom.js";
import { counted, percent } from "./units.js";

const ROW_HEIGHT = 30;
/** A tree opens level by level, for as long as that shows no more rows than this. */
const ROWS_UNFOLDED = 200;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * A column has a `title`, a `width` in pixels and a `value(row)` to sort by; and perhaps
 * `cell(row, value)`, `isText`, `widest` (what it may grow to), `share` (its part of the room that is
 * left, in place of that), `holdsTree`, and `drop` (on a
 * narrow screen the lowest goes first). A column with no values is left out.
 */
export class Table {
  #columns = [];
  #shown = [];
  #roots = [];
  /** Every row, level by level. The address has the selection as an index of this. */
  #all = [];
  #lines = [];
  #open = new Set();
  #matches = null;
  #order = null;
  #cursor = 0;
  #head = el("div.head", { role: "row" });
  #body = el("div.body", { role: "rowgroup" });

  /** `text(row)` is what a search reads, in lower case. */
  constructor({ label, text, onSelect }) {
    Object.assign(this, { label, text, onSelect });
    this.element = el("div.table", { tabindex: 0, "aria-label": label }, this.#head, this.#body);
    this.status = el("span.status", { role: "status" });
    this.element.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#fit()).observe(this.element);
    const page = () => Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2;
    onKeys(this.element, {
      ArrowDown: () => this.#select(this.#cursor + 1),
      ArrowUp: () => this.#select(this.#cursor - 1),
      PageDown: () => this.#select(this.#cursor + page()),
      PageUp: () => this.#select(this.#cursor - page()),
      Home: () => this.#select(0),
      End: () => this.#select(Infinity),
      ArrowRight: () => this.#unfold(),
      ArrowLeft: () => this.#fold(),
    });
  }

  /** `rows` are in their first order, and may have `children`. */
  show(columns, rows) {
    const levels = [rows];
    while (levels.at(-1).length > 0) levels.push(levels.at(-1).flatMap((row) => row.children ?? []));
    const all = levels.flat();
    this.#columns = columns.filter((column) => all.some((row) => column.value(row) != null));
    const kept = this.#all.length === 0 && all[recallNumbers("row")[0]];
    const [, minus, title] = recall("sort")?.match(/^(-?)(.*)/) ?? [];
    const column = this.#columns.find((it) => it.title === title);
    this.#order = column ? { column, sign: minus ? -1 : 1 } : null;
    [this.#roots, this.#all, this.#open] = [rows, all, new Set()];
    let seen = rows.length;
    for (const [depth, level] of levels.slice(0, -1).entries()) {
      seen += levels[depth + 1].length;
      if (seen > ROWS_UNFOLDED && rows.length > 1) break;
      for (const row of level) this.#open.add(row);
      if (seen > ROWS_UNFOLDED) break;
    }
    this.isTree = all.length > rows.length;
    this.size = all.length;
    this.element.setAttribute("role", this.isTree ? "treegrid" : "grid");
    this.#shown = [];
    this.#list();
    this.#fit();
    this.#select(0);
    if (kept) this.select(kept);
  }

  get selected() {
    return this.#lines[this.#cursor]?.row;
  }

  /** Selects `row` and unfolds the way to it, unless a search hides it. */
  select(row) {
    this.#unfoldTo(row);
    this.#list();
    const at = this.#lines.findIndex((line) => line.row === row);
    if (at >= 0) this.#select(at);
  }

  search(matches) {
    const before = this.selected;
    if (this.#matches && !matches) this.#unfoldTo(before);
    this.#matches = matches;
    this.#list();
    const isWanted = ({ row }) => !matches || matches(this.text(row));
    const kept = this.#lines.findIndex((line) => line.row === before && isWanted(line));
    this.#select(kept >= 0 ? kept : this.#lines.findIndex(isWanted));
  }

  /** What the shell needs of a view whose body this is. */
  asView(element) {
    return { element, search: (matches) => this.search(matches), focus: () => this.element.focus() };
  }

  #unfoldTo(wanted) {
    const holds = (row) => {
      const isAbove = row.children?.some(holds);
      if (isAbove) this.#open.add(row);
      return isAbove || row === wanted;
    };
    this.#roots.some(holds);
  }

  #sorted(rows) {
    if (!this.#order) return rows;
    const { column, sign } = this.#order;
    const compare = column.isText ? collator.compare : (a, b) => a - b;
    const pairs = rows.map((row) => [column.value(row), row]);
    pairs.sort(([a], [b]) => (a == null || b == null ? (a == null) - (b == null) : sign * compare(a, b)));
    return pairs.map(([, row]) => row);
  }

  /** A search shows the rows that match, and the way to them. */
  #list() {
    const lines = [];
    let found = 0;
    const visit = (rows, depth) => {
      for (const row of this.#sorted(rows)) {
        const line = { row, depth };
        const length = lines.push(line);
        if (row.children && (this.#matches || this.#open.has(row))) visit(row.children, depth + 1);
        line.isOpen = lines.length > length;
        if (this.#matches?.(this.text(row))) found += 1;
        else if (this.#matches && !line.isOpen) lines.pop();
      }
    };
    visit(this.#roots, 0);
    this.#lines = lines;
    this.#body.style.height = `${lines.length * ROW_HEIGHT}px`;
    this.element.setAttribute("aria-rowcount", lines.length + 1);
    this.status.textContent = this.#matches ? `${counted(found, "match", "matches")}` : counted(this.size, "row");
  }

  #fit() {
    if (this.element.clientWidth === 0) return;
    let shown = this.#columns;
    const width = () => shown.reduce((sum, column) => sum + column.width, 24);
    for (const column of shown.filter((it) => it.drop != null).sort((a, b) => a.drop - b.drop)) {
      if (width() > this.element.clientWidth) shown = shown.filter((it) => it !== column);
    }
    const most = ({ width, widest = width, share }) =>
      share || widest === Infinity ? `${share || 1}fr` : `${widest}px`;
    const track = (column) => `minmax(${column.width}px, ${most(column)})`;
    this.element.style.setProperty("--columns", shown.map(track).join(" "));
    this.element.style.setProperty("--width", `${width()}px`);
    // New headings would take the focus from the one that has it.
    if (shown.length !== this.#shown.length)
      replace(
        this.#head,
        shown.map((it) => this.#heading(it)),
      );
    this.#shown = shown;
    this.#markOrder();
    this.#draw();
  }

  #heading(column) {
    const sort = () => {
      const first = column.isText ? 1 : -1;
      this.#order = { column, sign: this.#order?.column === column ? -this.#order.sign : first };
      remember("sort", (this.#order.sign < 0 ? "-" : "") + column.title);
      this.#markOrder();
      // The selection stays, but the table shows the top of its new order.
      this.select(this.selected);
      this.element.scrollTop = 0;
    };
    const button = el("button", { onclick: sort, title: column.hint }, column.title, icon("M4 6l4 4 4-4"));
    return el(column.isText || column.isChart ? "div" : "div.number", { role: "columnheader" }, button);
  }

  #markOrder() {
    for (const [at, column] of this.#shown.entries()) {
      const heading = this.#head.children[at];
      if (column !== this.#order?.column) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", this.#order.sign > 0 ? "ascending" : "descending");
    }
  }

  #select(at) {
    this.#cursor = clamp(at, 0, this.#lines.length - 1);
    const { scrollTop, clientHeight } = this.element;
    const top = this.#cursor * ROW_HEIGHT;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + 2 * ROW_HEIGHT - clientHeight));
    this.#draw();
    const index = this.#all.indexOf(this.selected);
    remember("row", index > 0 || this.#order ? index : null);
    this.onSelect(this.selected);
  }

  #toggle(at) {
    if (!this.#open.delete(this.#lines[at].row)) this.#open.add(this.#lines[at].row);
    this.#list();
    this.#select(at);
  }

  #unfold() {
    const line = this.#lines[this.#cursor];
    if (line?.isOpen) this.#select(this.#cursor + 1);
    else if (line?.row.children?.length > 0) this.#toggle(this.#cursor);
  }

  #fold() {
    const line = this.#lines[this.#cursor];
    if (line?.isOpen && !this.#matches) this.#toggle(this.#cursor);
    else if (line?.depth > 0) {
      this.#select(this.#lines.findLastIndex((it, at) => at < this.#cursor && it.depth < line.depth));
    }
  }

  #draw() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - 4);
    const lines = this.#lines.slice(first, first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 8);
    const empty = el("p.empty", {}, this.#matches ? "Nothing matches the search." : "Nothing was recorded.");
    replace(this.#body, lines.length > 0 ? lines.map((line, at) => this.#row(line, first + at)) : empty);
    this.element.setAttribute("aria-activedescendant", this.#idOf(this.#cursor));
  }

  #idOf(at) {
    return `${this.label.replaceAll(" ", "-")}-${at}`;
  }

  #row({ row, depth, isOpen }, at) {
    const hasChildren = row.children?.length > 0;
    const cell = (column) => {
      const value = column.value(row);
      const style = { marginLeft: `${Math.min(depth, 24) * 14}px` };
      const arrow = column.holdsTree && this.isTree && el("span.fold", { style }, hasChildren && icon("M6 4l4 4-4 4"));
      const content = value == null ? null : (column.cell?.(row, value) ?? value);
      return el(column.isText || column.isChart ? "div" : "div.number", { role: "gridcell" }, arrow, content);
    };
    const onclick = (event) => {
      const isFolding = hasChildren && (event.target.closest(".fold") || event.detail === 2);
      if (isFolding) this.#toggle(at);
      else this.#select(at);
    };
    const attributes = {
      role: "row",
      id: this.#idOf(at),
      "aria-rowindex": at + 2,
      "aria-selected": String(at === this.#cursor),
      "aria-level": this.isTree ? depth + 1 : null,
      "aria-expanded": hasChildren ? String(isOpen) : null,
      style: { top: `${at * ROW_HEIGHT}px` },
      onclick,
    };
    return el("div.row", attributes, this.#shown.map(cell));
  }
}

/** A column of figures. */
export function figureColumn(title, value, format, more = {}) {
  return { title, width: 92, value, cell: (_, figure) => format(figure), ...more };
}

/** A bar that is full at `most`, and a percentage of `whole`. */
export function shareCell(part, most, whole, hue) {
  const style = { width: `${(100 * part) / (most || 1)}%`, background: `var(--${hue})` };
  return [el("span.share", {}, percent(part, whole)), el("span.meter", {}, el("i", { style }))];
}
