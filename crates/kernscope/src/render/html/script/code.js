// The page of `kernscope code diff`: a list of kernels, and beside it the diff of the one that is selected.

import { data } from "./data.js";
import { el, onKeys } from "./dom.js";
import { Diff } from "./hunks.js";
import { start } from "./shell.js";
import { Table } from "./table.js";
import { count } from "./units.js";

function verdictBadge(verdict) {
  return el(`span.verdict.${verdict}`, {}, verdict);
}

function codeView() {
  const diff = new Diff(data.sides);
  const text = (it) => `${it.name} ${it.full_name} ${it.target} ${it.verdict}`.toLowerCase();
  const table = new Table({ label: "Code", text, onSelect: (difference) => diff.show(difference) });
  const hasTargets = data.differences.some((it) => it.target !== data.differences[0].target);
  const lines = ({ added, removed }) => [
    el("span.more", {}, `+${count(added)}`),
    el("span.less", {}, `−${count(removed)}`),
  ];
  const name = (it) => [el("span.name", { title: it.full_name }, it.name), hasTargets && el("span.tag", {}, it.target)];
  const columns = [
    { title: "Verdict", isText: true, width: 92, value: (it) => it.verdict, cell: (it) => verdictBadge(it.verdict) },
    { title: "Kernel", isText: true, width: 120, widest: Infinity, value: (it) => it.name, cell: name },
    { title: "Lines", width: 104, drop: 0, value: (it) => it.added + it.removed || null, cell: lines },
  ];
  table.show(columns, data.differences);
  const element = el("section.split", {}, table.element, diff.element);
  onKeys(element, { n: () => diff.jump(1), p: () => diff.jump(-1) });
  return table.asView(element);
}

start([{ title: "Code", make: codeView }]);
