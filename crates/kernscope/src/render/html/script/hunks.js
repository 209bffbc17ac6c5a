// One kernel's diff, side by side. Rows are made as they come into sight.

import { el, replace } from "./dom.js";
import { count, counted, signed } from "./units.js";

const ROWS_AT_ONCE = 300;

function codeCell(line, side) {
  if (!line) return el("code.absent");
  const [text, spans] = line;
  let end = 0;
  const token = ([, length, letter]) => {
    const part = text.slice(end, end + Number(length));
    end += part.length;
    const sort = letter.toLowerCase();
    return letter === "p" ? part : el(`${letter === sort ? "span" : "mark"}.${sort}`, {}, part);
  };
  return el(`code.${side}`, {}, Array.from(spans.matchAll(/(\d+)(\D)/g), token));
}

function* diffRows({ hunks, left_out }) {
  for (const { heading, folded, rows } of hunks) {
    const skipped = folded > 0 && el("span", {}, `after ${counted(folded, "unchanged line")}`);
    yield el("div.hunk", {}, el("b", {}, heading), skipped);
    for (const sides of rows) {
      const [before, after] = sides;
      yield sides.length !== 2
        ? el("div.sides", {}, codeCell(before, ""), codeCell(after ?? before, ""))
        : el("div.sides", {}, codeCell(before, "removed"), codeCell(after, "added"));
    }
  }
  if (left_out > 0) {
    yield el("p.empty", {}, `${count(left_out)} more lines are not on this page; kernscope code diff prints them all.`);
  }
}

/** A figure of the code that is not what it was. */
export function changeChip({ figure, before, after }) {
  const unit = figure.endsWith(" percent") ? "%" : "";
  const change = el("small", {}, signed(after - before, count));
  return el(
    "span.chip",
    {},
    figure.replace(" percent", ""),
    el("b", {}, `${count(before)}${unit} → ${count(after)}${unit}`),
    change,
  );
}

const WITHOUT_HUNKS = {
  changed: "No lines are shown for this change.",
  added: "It is only in the second build.",
  removed: "It is only in the first build.",
  renamed: "The same code, under another name.",
  unknown: "What is here reads the same, but it can run code that is not.",
  same: "The code is the same.",
};

export class Diff {
  #rows = [].values();
  #end = el("div.end");
  #list = el("div.rows");
  #about = el("div.about");

  /** `sides` name the two builds. */
  constructor(sides) {
    this.titles = el(
      "div.sides.titles",
      {},
      sides.map((side) => el("span", {}, side)),
    );
    this.scroller = el(
      "div.lines",
      { tabindex: 0, role: "group", "aria-label": "Diff" },
      this.titles,
      this.#list,
      this.#end,
    );
    this.element = el("div.diff", {}, this.#about, this.scroller);
    const onSight = (entries) => entries.some((entry) => entry.isIntersecting) && this.#extend();
    new IntersectionObserver(onSight, { root: this.scroller, rootMargin: "1500px" }).observe(this.#end);
  }

  show(difference) {
    const { name, full_name, target, changes = [], notes = [], verdict, hunks = [], left_out } = difference ?? {};
    replace(
      this.#about,
      difference && el("h2", {}, el("span", { title: full_name }, name), el("span.tag", {}, target)),
      changes.length > 0 && el("div.chips", {}, changes.map(changeChip)),
      notes.map((note) => el("p", {}, note)),
    );
    const hasLines = hunks.length > 0 || left_out > 0;
    this.titles.hidden = !hasLines;
    replace(this.#list, !hasLines && el("p.empty", {}, WITHOUT_HUNKS[verdict] ?? "Nothing is selected."));
    this.#rows = hasLines ? diffRows(difference) : [].values();
    this.scroller.scrollTop = 0;
    this.#extend();
  }

  /** Returns whether there may be more. */
  #extend() {
    for (let made = 0; made < ROWS_AT_ONCE; made++) {
      const { done, value } = this.#rows.next();
      if (done) return false;
      this.#list.append(value);
    }
    return true;
  }

  /** Scrolls to the next hunk, or with -1 the one before. */
  jump(by) {
    const top = this.scroller.scrollTop + this.titles.offsetHeight;
    const hunks = () => [...this.#list.querySelectorAll(".hunk")];
    const find = () =>
      by > 0 ? hunks().find((it) => it.offsetTop > top + 1) : hunks().findLast((it) => it.offsetTop < top - 1);
    while (by > 0 && !find() && this.#extend());
    const hunk = find();
    if (hunk) this.scroller.scrollTop = hunk.offsetTop - this.titles.offsetHeight;
  }
}
