// The page of `kernscope history`.

import { chartedTable, curve, curveChart, dot, linear, stretched, subjectColumns } from "./curves.js";
import { data, largest } from "./data.js";
import { el, svg } from "./dom.js";
import { framed, start } from "./shell.js";
import { summaryView } from "./summary.js";
import { figureColumn } from "./table.js";
import { counted, duration, signed, ticks } from "./units.js";

const panes = el("div.panes");

function verdictOf(change) {
  return change.difference_ns > 0 ? "slower" : "faster";
}

/** The axes of a row. Its times fill the height, but no less than a tenth of their size does. */
function axesOf(row) {
  const seen = row.times.flatMap((ns, at) => (ns == null ? [] : [[row.first + at, ns]]));
  const [least, most] = [seen.reduce((ns, it) => Math.min(ns, it[1]), Infinity), largest(seen, (it) => it[1])];
  const spare = Math.max(0.1 * (most - least), (0.1 * most - (most - least)) / 2);
  const [low, high] = [Math.max(0, least - spare), most + spare];
  return { seen, low, high, x: linear(-0.5, row.runs.length - 0.5), y: linear(low, high) };
}

/** Its times, and a line at each step or a band over each creep. */
function rowPaths(row, { seen, x, y }) {
  const mark = (change) => {
    const [from, to] = [x(change.runs[0] + 0.5), x(change.runs[1] - 0.5)];
    return svg("path", { class: `mark ${verdictOf(change)}`, d: `M${from} 0V100H${to}V0z` });
  };
  const times = seen.map(([run, ns]) => [x(run), y(ns)]);
  return [row.changes.map(mark), curve(times, "times")];
}

function historyChart(row) {
  const axes = axesOf(row);
  const { seen, low, high, x, y } = axes;
  const level = (ends) =>
    curve(
      ends.map(([run, ns]) => [x(run), y(ns)]),
      "level",
    );
  const point = ([run, ns]) => {
    const { name, subject, unix_ms } = row.runs[run];
    const words = [duration(ns), name, subject, unix_ms && new Date(unix_ms).toLocaleString()];
    return dot(x(run), y(ns), words.filter(Boolean).join("\n"), seen.length > 150 ? 2 : 3.5);
  };
  const label = (change) => {
    const place = { x: `${x((change.runs[0] + change.runs[1]) / 2)}%`, y: -4 };
    return svg("text", { class: `step ${verdictOf(change)}`, ...place }, change.growth);
  };
  const every = Math.ceil(row.runs.length / 8);
  const brief = ({ name }) => name.split(" with ")[0].split("/").at(-1).slice(-16);
  return curveChart({
    title: [row.site, row.name].filter(Boolean).join(" · "),
    xs: row.runs.flatMap((run, at) => (at % every === 0 ? [[x(at), brief(run)]] : [])),
    ys: ticks(low, high, 4).map(([ns, words]) => [y(ns), words]),
    paths: [rowPaths(row, axes), row.levels.map(level)],
    overlay: [seen.map(point), row.changes.map(label)],
  });
}

function chartsView() {
  const table = chartedTable("Rows", panes, (row) => [historyChart(row)]);
  const badge = (change) => el(`span.verdict.${verdictOf(change)}`, {}, change.growth);
  const columns = [
    ...subjectColumns,
    {
      title: "History",
      width: 200,
      widest: 320,
      isChart: true,
      value: (row) => row.times.length,
      cell: (row) => stretched("trend", rowPaths(row, axesOf(row))),
    },
    figureColumn("Latest", (row) => row.times.at(-1), duration),
    figureColumn(
      "Changed by",
      (row) => row.netNs,
      (ns) => signed(ns, duration),
      { width: 110, drop: 1 },
    ),
    {
      title: "Changes",
      width: 190,
      isChart: true,
      drop: 0,
      value: (row) => row.changes.length || null,
      cell: (row) => row.changes.slice(-3).map(badge),
    },
  ];
  const show = ({ rows, runs }) => {
    for (const row of rows) {
      row.runs = runs;
      row.netNs = row.changes.length > 0 ? row.changes.reduce((ns, it) => ns + it.difference_ns, 0) : null;
    }
    const size = (row) => largest(row.changes, (it) => Math.abs(it.difference_ns));
    table.show(
      columns,
      rows.toSorted((a, b) => size(b) - size(a) || b.times.at(-1) - a.times.at(-1)),
    );
  };
  const series = data.series.toSorted((a, b) => b.runs.length - a.runs.length);
  const option = ({ title, runs }) => el("option", {}, `${title} (${counted(runs.length, "run")})`);
  const onchange = (event) => show(series[event.target.selectedIndex]);
  const chooser = series.length > 1 && el("select", { "aria-label": "Series", onchange }, series.map(option));
  show(series[0]);
  return table.asView(framed(chooser, table.status, table.element));
}

start(
  [
    { title: "Charts", make: chartsView },
    { title: "Changes", make: summaryView },
  ],
  el("aside", {}, panes),
);
