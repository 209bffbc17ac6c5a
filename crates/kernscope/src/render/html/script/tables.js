// The tables of a report: kernels, the tree, and functions.

import { data, largest, link } from "./data.js";
import { sparkline } from "./distribution.js";
import { el } from "./dom.js";
import { distributionPane, inspect, perCall, shapeList } from "./inspector.js";
import { listView, timeColumn } from "./listing.js";
import { ratePairs, ratesOf } from "./rates.js";
import { nameCell, subjectColumns, subjects } from "./subjects.js";
import { figureColumn, shareCell } from "./table.js";
import { byteRate, bytes, count, duration, estimated, percent } from "./units.js";

const rowsByClock = { device: new Map(), host: new Map() };
for (const { clock, rows } of [...data.sections, { clock: "host", rows: data.spans }]) {
  for (const row of rows) rowsByClock[clock].set(row.subject, row);
}

/** The distribution of all calls of a subject, wherever in the tree they ran. */
export function timesOf(subject, clock = rowsByClock.device.has(subject) ? "device" : "host") {
  return distributionPane([{ row: rowsByClock[clock]?.get(subject), hue: subjects[subject].hue }], clock);
}

/** By what part of the mean the slowest rank exceeds it. */
function imbalance({ ranks }) {
  const [, mean, most] = ranks ?? [];
  return mean > 0 && most != null ? Math.max(0, most / mean - 1) : null;
}

function perRank({ ranks }) {
  const [least, mean, most] = ranks?.map(duration) ?? [];
  return mean && (least && most ? `${mean} (${least} … ${most})` : mean);
}

function kernelColumns({ rows, whole_ns, title }) {
  const most = largest(rows, (row) => row.total_ns);
  const { site, name } = subjectColumns(rows, title === "Host calls" ? "Call" : "Kernel");
  const hue = (row) => subjects[row.subject].hue;
  const ratio = ({ spread }) => (spread.count > 1 && spread.max_ns ? spread.max_ns / (spread.min_ns || 1) : null);
  const share = (row, ns) => shareCell(ns, most, whole_ns, hue(row));
  return [
    { title: "Time", width: 140, isChart: true, drop: 5, value: (row) => row.total_ns, cell: share },
    figureColumn("Total", (row) => row.total_ns, duration),
    figureColumn("Imbalance", imbalance, (part) => percent(part, 1), { width: 104, drop: 3.5 }),
    figureColumn("Calls", (row) => row.calls, count, { drop: 4 }),
    figureColumn("Mean", (row) => row.mean_ns, duration, { drop: 3 }),
    figureColumn(
      "SD",
      (row) => row.sd_ns,
      (ns) => el("span.faint", {}, `± ${duration(ns)}`),
      { width: 100, drop: 0 },
    ),
    figureColumn("Bytes", (row) => row.bytes, bytes, { drop: 1 }),
    figureColumn("Rate", (row) => ratesOf(row.subject)?.bytes_per_s, byteRate, { width: 104, drop: 1.5 }),
    {
      title: "Spread",
      hint: "Each row is on a log scale of its own. Sorts by the longest call over the shortest.",
      width: 116,
      isChart: true,
      drop: 2,
      value: ratio,
      cell: (row) => sparkline(row.spread, hue(row)),
    },
    site,
    name,
  ];
}

export function kernelView() {
  const list = (section) => {
    const pairs = (row) => [
      [
        `Total on the ${section.clock}`,
        row.total_ns != null && `${duration(row.total_ns)} (${percent(row.total_ns, section.whole_ns)})`,
      ],
      ["Per rank", perRank(row)],
      ["Calls", count(row.calls)],
      ["Per call", perCall(row)],
      ["Bytes", bytes(row.bytes)],
      ...ratePairs(ratesOf(row.subject)),
      ["Launched as", shapeList(row.shapes)],
    ];
    return {
      title: section.title,
      rows: section.rows,
      columns: () => kernelColumns(section),
      inspect: (row) => inspect(subjects[row.subject], pairs(row), timesOf(row.subject, section.clock)),
    };
  };
  return listView("Kernels", data.sections.map(list));
}

export function placePairs({ total_ns, self_ns, device_ns, calls, is_adopted, is_estimate }) {
  return [
    ["Host total", total_ns != null && estimated(total_ns, is_estimate) + (is_adopted ? ", summed over threads" : "")],
    ["Host self", estimated(self_ns, is_estimate)],
    ["Device", device_ns > 0 && duration(device_ns)],
    ["Calls", count(calls)],
  ];
}

/** A tree of `places`, whose bars are of the device's time if there is any. */
export function placeView(label, places, remark) {
  const roots = link(places);
  const clock = places.some((place) => place.device_ns > 0) ? "device_ns" : "total_ns";
  const most = largest(places, (place) => place[clock]);
  const whole = data.sections[0]?.whole_ns ?? data.run_ns ?? roots.reduce((sum, root) => sum + (root[clock] ?? 0), 0);
  const { site, branch } = subjectColumns(places, "Name");
  const parallel = () => el("span.tag", { title: "On other threads than its parent, and summed over them" }, "∥");
  const columns = [
    {
      ...branch,
      cell: (place) => [nameCell(subjects[place.subject]), place.is_adopted && parallel()],
    },
    {
      title: clock === "device_ns" ? "Device time" : "Host time",
      width: 140,
      isChart: true,
      drop: 1,
      value: (place) => place[clock] || null,
      cell: (place, ns) => shareCell(ns, most, whole, subjects[place.subject].hue),
    },
    figureColumn("Device", (place) => place.device_ns || null, duration),
    timeColumn("Host total", (place) => place.total_ns, { width: 104 }),
    timeColumn("Host self", (place) => place.self_ns, { width: 100, drop: 0 }),
    figureColumn("Calls", (place) => place.calls, count, { drop: 2 }),
    site,
  ];
  const show = (place) => inspect(subjects[place.subject], placePairs(place), timesOf(place.subject));
  return listView(label, [{ rows: places, roots, remark, columns: () => columns, inspect: show }]);
}
