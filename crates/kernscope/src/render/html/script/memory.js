// Each memory space's use over time, stacked by line, and who held it.

import { data, largest } from "./data.js";
import { el, replace, svg } from "./dom.js";
import { inspect } from "./inspector.js";
import { listView } from "./listing.js";
import { subjectColumns, subjects, swatch } from "./subjects.js";
import { figureColumn, shareCell } from "./table.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { bytes, count, duration, percent, ticks } from "./units.js";

const OTHER_LINES = { name: "Other lines", hue: "frame" };
const OF_POOL = "This line made a pool grow. Other lines may use that memory.";

function bandHue({ chart }, band) {
  return chart?.bands[band]?.[0] == null ? OTHER_LINES.hue : `hue-${band}`;
}

/** Round sizes from 0 up to `most`. */
function byteTicks(most) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(most / 4)));
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, at) => at * step);
}

/** The chart of one space. It is laid out in percentages, so it needs no redrawing to fit. */
function memoryChart(table, onPick) {
  const { column_ns, end_ns, peak_ns, peak_bytes, bands } = table.chart;
  const columns = bands[0]?.[1].length ?? 0;
  const lastNs = Math.max(end_ns, (columns - 1) * column_ns, 1);
  const x = (ns) => (100 * ns) / lastNs;
  const y = (size) => 100 - (100 * size) / (peak_bytes || 1);
  const corners = (levels) =>
    levels.flatMap((size, at) =>
      [x(at * column_ns), at + 1 < columns ? x((at + 1) * column_ns) : 100].map((it) => `${it} ${y(size)}`),
    );
  let below = new Array(columns).fill(0);
  const areas = bands.map(([subject, levels], band) => {
    const above = levels.map((size, at) => size + below[at]);
    const d = `M${[...corners(above), ...corners(below).reverse()].join("L")}Z`;
    below = above;
    const describe = (event) => {
      const { left, width } = event.target.ownerSVGElement.parentElement.getBoundingClientRect();
      const ns = Math.max(0, (lastNs * (event.clientX - left)) / width);
      const at = Math.min(columns - 1, Math.floor(ns / column_ns));
      showTooltip(event, { ...(subjects[subject] ?? OTHER_LINES), hue: bandHue(table, band) }, [
        ["At", duration(ns)],
        ["This line", bytes(levels[at])],
        ["All lines", bytes(bands.reduce((sum, [, its]) => sum + its[at], 0))],
      ]);
    };
    const events = { onpointermove: describe, onpointerleave: hideTooltip, onclick: () => onPick(band) };
    return svg("path", { class: "band", d, style: { fill: `var(--${bandHue(table, band)})` }, ...events });
  });
  const level = (size) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: `${y(size)}%`, y2: `${y(size)}%` }),
    svg("text", { class: "left", x: -8, y: `${y(size)}%`, dy: 4 }, bytes(size)),
  ];
  const moment = ([ns, label]) => svg("text", { x: `${x(ns)}%`, y: "100%", dy: 17 }, label);
  const peakX = `${x(Math.min(peak_ns, lastNs))}%`;
  const axes = svg(
    "svg",
    { class: "axis" },
    byteTicks(peak_bytes).map(level),
    ticks(0, lastNs, 6).map(moment),
    svg("text", { x: peakX, y: 0, dy: -5 }, "peak"),
  );
  const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, areas);
  const entry = ([subject], band) =>
    el(
      "span",
      {},
      swatch(bandHue(table, band)),
      subject == null ? OTHER_LINES.name : subjects[subject].place || subjects[subject].name,
    );
  const label = `${table.title} over time, stacked by line`;
  return {
    elements: [el("div.plot", { role: "img", "aria-label": label }, axes, plot), el("p.legend", {}, bands.map(entry))],
    mark: (band) => {
      for (const [at, area] of areas.entries()) area.classList.toggle("chosen", at === band);
    },
  };
}

function inspectAllocation(table, row) {
  inspect({ ...subjects[row.subject], hue: bandHue(table, row.band) }, [
    [
      table.is_shortage ? "Held then" : "At the peak",
      `${bytes(row.held_bytes)} (${percent(row.held_bytes, table.whole_bytes)})`,
    ],
    ["Not freed", row.unfreed_bytes > 0 && bytes(row.unfreed_bytes)],
    ["Allocations", row.count > 0 && `${count(row.count)}, of ${bytes(row.total_bytes)} in all`],
    ["After a free", row.repeats > 0 && count(row.repeats)],
    ["Time", duration(row.total_ns)],
    ["Pool", row.is_pool && OF_POOL],
  ]);
}

function allocationColumns(table) {
  const most = largest(table.rows, (row) => row.held_bytes);
  const { site, name } = subjectColumns(table.rows, "Name");
  const share = (row, size) => shareCell(size, most, table.whole_bytes, bandHue(table, row.band));
  return [
    { title: "Share", width: 140, isChart: true, drop: 2, value: (row) => row.held_bytes || null, cell: share },
    figureColumn(table.is_shortage ? "Held" : "At the peak", (row) => row.held_bytes || null, bytes, { width: 108 }),
    figureColumn("Not freed", (row) => (table.is_shortage ? null : row.unfreed_bytes || null), bytes, { width: 100 }),
    figureColumn("Allocations", (row) => row.count || null, count, { width: 108, drop: 1 }),
    figureColumn("Time", (row) => row.total_ns, duration, { drop: 0 }),
    site,
    { ...name, cell: (row) => [swatch(bandHue(table, row.band)), name.cell(row)[1]] },
  ];
}

export function memoryView() {
  const pane = el("div.curves.memory");
  let chart;
  const list = (table) => ({
    ...table,
    // The columns are asked for each time that a table is chosen.
    columns: () => {
      const pick = (band) => view.select(table.rows.find((row) => row.band === band) ?? table.rows[0]);
      chart = table.chart && memoryChart(table, pick);
      replace(pane, chart?.elements);
      return allocationColumns(table);
    },
    inspect: (row) => {
      chart?.mark(row.band);
      inspectAllocation(table, row);
    },
  });
  const view = listView("Memory", data.memory.tables.map(list));
  view.element.firstChild.after(pane);
  return view;
}
