// One kernel's diff, side by side. Rows are made as they come into sight.

import { el, replace } from "./dom.js";
import { count, counted, signed } from "./units.js";

const ROWS_AT_ONCE = 300;
/** The pixels above a change that are shown with it. */
const LEAD_IN = 84;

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

/** Whether a row is the first of a change, which is a run of rows that differ. */
function startsChange(sides, at, rows) {
  return sides.length === 2 && rows[at - 1]?.length !== 2;
}

function* diffRows({ hunks, left_out }) {
  let change = -1;
  for (const { heading, folded, rows } of hunks) {
    const skipped = folded > 0 && el("span", {}, `after ${counted(folded, "unchanged line")}`);
    yield el("div.hunk", {}, el("b", {}, heading), skipped);
    for (const [at, sides] of rows.entries()) {
      const [before, after] = sides;
      change += startsChange(sides, at, rows);
      yield sides.length !== 2
        ? el("div.sides", {}, codeCell(before, ""), codeCell(after ?? before, ""))
        : el("div.sides", { "data-change": change }, codeCell(before, "removed"), codeCell(after, "added"));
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
  #position = el("span", { role: "status" });
  #changes = 0;
  #current = 0;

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
    const step = (title, by) => el("button.plain", { onclick: () => this.jump(by) }, title);
    this.stepper = el("div.stepper", {}, this.#position, step("Previous", -1), step("Next", 1));
    this.element = el("div.diff", {}, this.#about, this.stepper, this.scroller);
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
    this.#changes = hunks.reduce((sum, { rows }) => sum + rows.filter(startsChange).length, 0);
    this.#current = 0;
    this.stepper.hidden = this.#changes === 0;
    this.scroller.scrollTop = 0;
    this.#extend();
  }

  /** Returns whether there may be more. */
  #extend() {
    let done = false;
    for (let made = 0; made < ROWS_AT_ONCE && !done; made++) {
      const next = this.#rows.next();
      ({ done } = next);
      if (!done) this.#list.append(next.value);
    }
    this.#markCurrent();
    return !done;
  }

  #rowsOfCurrent() {
    return this.#list.querySelectorAll(`[data-change="${this.#current}"]`);
  }

  #markCurrent() {
    for (const row of this.#list.querySelectorAll(".current")) row.classList.remove("current");
    for (const row of this.#rowsOfCurrent()) row.classList.add("current");
    this.#position.textContent = `Change ${count(this.#current + 1)} of ${count(this.#changes)}`;
  }

  /** Goes to the next change, or with -1 the one before. After the last comes the first. */
  jump(by) {
    if (this.#changes === 0) return;
    this.#current = (this.#current + by + this.#changes) % this.#changes;
    while (this.#rowsOfCurrent().length === 0 && this.#extend());
    this.#markCurrent();
    this.scroller.scrollTop = this.#rowsOfCurrent()[0].offsetTop - this.titles.offsetHeight - LEAD_IN;
  }
}
