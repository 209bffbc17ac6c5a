// The page of `kernscope scaling`.

import { chartedTable, curve, curveChart, dot, linear, stretched, subjectColumns } from "./curves.js";
import { data, largest } from "./data.js";
import { el } from "./dom.js";
import { framed, start } from "./shell.js";
import { summaryView } from "./summary.js";
import { figureColumn } from "./table.js";
import { duration, ticks } from "./units.js";

const [TIME, SPEEDUP, EFFICIENCY, LOST] = [0, 1, 2, 3];
const panes = el("div.panes");
const ratios = data.sizes.map(([size]) => size / data.sizes[0][0]);
const sizePlaces = ratios.map((ratio) => 4 + 0.92 * linear(0, Math.log(ratios.at(-1)))(Math.log(ratio)));
const sizeMarks = data.sizes.map(([, label], at) => [sizePlaces[at], label.replace(/ (rank|thread)s?$/, "")]);
const times = (factor) => `${factor.toFixed(2)}×`;
const share = (part) => `${(100 * part).toFixed(0)}%`;

/** A point for each size that has a value. */
function placed(values, y) {
  return values.flatMap((value, at) => (value == null ? [] : [[sizePlaces[at], y(value), value, at]]));
}

function dots(values, y, format) {
  return placed(values, y).map(([x, height, value, at]) => dot(x, height, `${data.sizes[at][1]}: ${format(value)}`));
}

/** Measured `values` beside the `ideal` ones, on an axis of doublings. */
function doublingChart(title, values, ideal, format) {
  const logs = [...values, ...ideal].filter((it) => it > 0).map(Math.log2);
  const [low, high] = [Math.min(...logs) - 0.25, Math.max(...logs) + 0.25];
  const y = (value) => linear(low, high)(Math.log2(value));
  const [base, step] = [Math.log2(ideal[0] || 2 ** logs[0]), Math.ceil((high - low) / 5)];
  const marks = Array.from({ length: 13 }, (_, at) => base + (at - 6) * step).filter((it) => it >= low && it <= high);
  return curveChart({
    title,
    xs: sizeMarks,
    ys: marks.map((log) => [y(2 ** log), format(2 ** log)]),
    paths: [ideal[0] > 0 && curve(placed(ideal, y), "ideal"), curve(placed(values, y), "level")],
    overlay: dots(values, y, format),
  });
}

function efficiencyPaths(row) {
  const values = row.paces.map((pace) => pace[EFFICIENCY]);
  const top = 1.08 * largest([1, ...values], (it) => it);
  const y = linear(0, top);
  const ideal = ratios.map(() => 1);
  return { values, y, paths: [curve(placed(ideal, y), "ideal"), curve(placed(values, y), "level")] };
}

function efficiencyChart(row) {
  const { values, y, paths } = efficiencyPaths(row);
  const ys = [0, 0.5, 1].map((part) => [y(part), share(part)]);
  return curveChart({ title: "Efficiency", xs: sizeMarks, ys, paths, overlay: dots(values, y, share) });
}

function lossChart() {
  const parts = data.losses.filter(([, values]) => values.some((ns) => Math.abs(ns) >= 1));
  const all = parts.flatMap(([, values]) => values);
  const [low, high] = [-largest(all, (ns) => -ns), 1.08 * largest(all, (ns) => ns)];
  const y = linear(low, high);
  const chart = curveChart({
    title: "Time lost",
    xs: sizeMarks,
    ys: ticks(low, high, 4).map(([ns]) => [y(ns), duration(ns)]),
    paths: parts.map(([, values], at) => curve(placed(values, y), "level", `hue-${at}`)),
    overlay: parts.map(([name, values]) => dots(values, y, (ns) => `${name} ${duration(ns)}`)),
  });
  const key = ([name], at) => el("span", {}, el("i.swatch", { style: { background: `var(--hue-${at})` } }), name);
  chart.append(el("p.legend", {}, parts.map(key)));
  return parts.length > 0 && chart;
}

function scalingCharts(row) {
  const [spent, speedups] = [TIME, SPEEDUP].map((figure) => row.paces.map((pace) => pace[figure]));
  const ideal = ratios.map((ratio) => (data.is_weak ? spent[0] : spent[0] / ratio));
  const hasBase = speedups[0] != null;
  const charts = [
    spent.some(Boolean) && doublingChart("Time", spent, ideal, duration),
    hasBase && doublingChart("Speed-up", speedups, ratios, times),
    hasBase && efficiencyChart(row),
    row === data.rows[0] && lossChart(),
  ];
  return charts.filter(Boolean);
}

function plotsView() {
  const table = chartedTable("Rows", panes, scalingCharts);
  const last = (figure) => (row) => row.paces.at(-1)[figure];
  const columns = [
    ...subjectColumns,
    figureColumn("Lost", last(LOST), duration),
    figureColumn("Time", last(TIME), duration, { drop: 0 }),
    figureColumn("Speed-up", last(SPEEDUP), times, { drop: 1 }),
    figureColumn("Efficiency", last(EFFICIENCY), share, { width: 104 }),
    {
      title: "By size",
      width: 160,
      isChart: true,
      drop: 2,
      value: last(EFFICIENCY),
      cell: (row) => stretched("trend", efficiencyPaths(row).paths),
    },
  ];
  table.show(columns, data.rows);
  const remark = [el("span", {}, `At ${data.sizes.at(-1)[1]}. A dashed line is ideal.`), table.status];
  return table.asView(framed(null, remark, table.element));
}

start(
  [
    { title: "Plots", make: plotsView },
    { title: "Summary", make: summaryView },
  ],
  el("aside", {}, panes),
);
