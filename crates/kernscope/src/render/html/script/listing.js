// A tab that is a table of subjects, or a choice of several.

import { keptChoice } from "./address.js";
import { el } from "./dom.js";
import { inspect } from "./inspector.js";
import { framed } from "./shell.js";
import { likest, subjects } from "./subjects.js";
import { Table } from "./table.js";
import { count, estimated } from "./units.js";

/** A column of times, marked in the rows that have `is_estimate`. */
export function timeColumn(title, value, more = {}) {
  return { title, width: 100, value, cell: (row, ns) => estimated(ns, row.is_estimate === true), ...more };
}

/**
 * A list has `rows` with a `subject`, `columns()` and `inspect(row)`; and perhaps a `title`, a
 * `remark`, and `roots` if it is a tree. `text(row, list)` is what a search reads.
 */
export function listView(label, lists, text = (row) => subjects[row.subject].text) {
  let list;
  const onSelect = (row) => (row ? list.inspect(row) : inspect());
  const table = new Table({ label, text: (row) => text(row, list), onSelect });
  const remark = el("span");
  const show = (chosen) => {
    const kept = table.selected;
    list = chosen;
    remark.textContent = list.remark ?? "";
    table.show(list.columns(), list.roots ?? list.rows);
    if (kept) table.select(kept);
  };
  const differ = lists.some(({ rows }) => rows !== lists[0].rows);
  const options = lists.map((it) => ({ ...it, count: differ ? count(it.rows.length) : null }));
  const chooser = keptChoice("Table", options, show);
  const select = (row) => {
    if (!list.rows.includes(row)) chooser.choose(options.find(({ rows }) => rows.includes(row)));
    table.select(row);
  };
  const follow = (subject) => {
    const row = likest([table.selected ?? [], list.rows, ...lists.map(({ rows }) => rows)].flat(), subject);
    if (row) select(row);
  };
  const element = framed(list.title != null && chooser.element, [remark, table.status], table.element);
  return { ...table.asView(element), subject: () => subjects[table.selected?.subject], select, follow };
}
