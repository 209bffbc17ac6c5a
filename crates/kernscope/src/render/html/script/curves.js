// A chart of lines and dots. It is laid out in percentages, so it needs no redrawing to fit.

import { el, svg } from "./dom.js";
import { Table } from "./table.js";

/** Gives a value's place between two ends, from 0 to 100. */
export function linear(low, high) {
  return (value) => (high === low ? 50 : (100 * (value - low)) / (high - low));
}

/** A line through `points`, each an x and a y from 0 to 100. */
export function curve(points, name, hue) {
  const d = points.map(([x, y], at) => `${at ? "L" : "M"}${x.toFixed(2)} ${(100 - y).toFixed(2)}`).join("");
  return svg("path", { class: `curve ${name}`, d, style: hue ? { stroke: `var(--${hue})` } : {} });
}

export function stretched(name, paths) {
  return svg("svg", { class: name, viewBox: "0 0 100 100", preserveAspectRatio: "none" }, paths);
}

/** A dot that tells its `words` to the pointer. */
export function dot(x, y, words, radius = 3.5) {
  return svg("circle", { cx: `${x}%`, cy: `${100 - y}%`, r: radius }, svg("title", {}, words));
}

/** `xs` and `ys` are the axes' marks, each a place and a label. `overlay` keeps its proportions. */
export function curveChart({ title, xs, ys, paths, overlay }) {
  const level = ([y, label]) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: `${100 - y}%`, y2: `${100 - y}%` }),
    svg("text", { class: "left", x: -8, y: `${100 - y}%`, dy: 4 }, label),
  ];
  const below = ([x, label]) => svg("text", { x: `${x}%`, y: "100%", dy: 17 }, label);
  const axes = svg("svg", { class: "axis" }, ys.map(level), xs.map(below));
  const plot = el(
    "div.plot",
    { role: "img", "aria-label": title },
    axes,
    stretched("", paths),
    svg("svg", {}, overlay),
  );
  return el("section.pane.curves", {}, el("h3", {}, title), plot);
}

/** A table whose selected row is drawn in `panes` by `draw`. */
export function chartedTable(label, panes, draw) {
  const text = (row) => `${row.name} ${row.site}`.toLowerCase();
  return new Table({ label, text, onSelect: (row) => panes.replaceChildren(...(row ? draw(row) : [])) });
}

export const subjectColumns = [
  { title: "Name", width: 160, widest: 280, isText: true, value: (row) => row.name, cell: nameOf },
  { title: "Site", width: 280, widest: Infinity, isText: true, value: (row) => row.site || null, cell: siteOf },
];

function nameOf(_, name) {
  return el("span.name", { title: name }, name);
}

function siteOf(_, site) {
  return el("span.place", { title: site }, site);
}
