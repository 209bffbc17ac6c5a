// The tables of source lines by their sampled time, and of what threads did in parallel regions.

import { data, largest } from "./data.js";
import { inspect } from "./inspector.js";
import { listView, timeColumn } from "./listing.js";
import { siteCell, subjectColumns, subjects } from "./subjects.js";
import { figureColumn, shareCell } from "./table.js";
import { count, counted, duration, estimated, percent } from "./units.js";

function inspectSampledLine({ subject, cpu_ns, blocked_ns, samples, in_kernel }) {
  inspect(subjects[subject], [
    ["Processor", cpu_ns > 0 && `${estimated(cpu_ns)} (${percent(cpu_ns, data.lines.cpu_ns)})`],
    ["Asleep", blocked_ns > 0 && estimated(blocked_ns)],
    ["Samples", count(samples)],
    ["In", in_kernel && "a kernel"],
  ]);
}

export function linesView() {
  const { rows, cpu_ns, samples, spinning_ns } = data.lines;
  const most = largest(rows, (row) => row.cpu_ns);
  const { site, name } = subjectColumns(rows, "Running");
  const share = (row, ns) => shareCell(ns, most, cpu_ns, row.in_kernel ? "hue-0" : "hue-1");
  const columns = () => [
    { title: "Share", width: 140, isChart: true, drop: 2, value: (row) => row.cpu_ns || null, cell: share },
    figureColumn("Processor", (row) => row.cpu_ns || null, estimated, { width: 104 }),
    figureColumn("Asleep", (row) => row.blocked_ns || null, estimated, { width: 104 }),
    figureColumn("Samples", (row) => row.samples || null, count, { drop: 0 }),
    { title: "In", width: 72, isText: true, drop: 1, value: (row) => (row.in_kernel ? "kernel" : null) },
    site,
    name,
  ];
  const spinning = spinning_ns > 0 ? ` Threads spent ${duration(spinning_ns)} more spinning while they waited.` : "";
  const remark = `${duration(cpu_ns)} of processor time, estimated from ${counted(samples, "sample")}.${spinning}`;
  return listView("Lines", [{ rows, remark, columns, inspect: inspectSampledLine }]);
}

function inspectTeamPart({ subject, region, calls, total_ns, region_ns, is_estimate }) {
  inspect(subjects[subject], [
    ["All threads", `${estimated(total_ns, is_estimate)} (${percent(total_ns, region_ns)} of the region)`],
    ["Calls", count(calls)],
    ["Region", subjects[region].site || subjects[region].name],
  ]);
}

export function teamView() {
  const rows = data.team_parts;
  const { site, name } = subjectColumns(rows, "Part");
  const share = (row) => shareCell(row.total_ns, row.region_ns, row.region_ns, subjects[row.subject].hue);
  const region = (row) => subjects[row.region];
  const columns = () => [
    { title: "Share", width: 140, isChart: true, value: (row) => row.total_ns / row.region_ns, cell: share },
    timeColumn("Time", (row) => row.total_ns),
    figureColumn("Calls", (row) => row.calls, count, { drop: 0 }),
    site,
    name,
    {
      ...site,
      title: "Of the region at",
      drop: 1,
      value: (row) => region(row).site,
      cell: (row) => siteCell(region(row)),
    },
  ];
  const remark = "Inside parallel regions: time summed over threads, as shares of each region's.";
  const view = listView("Threads", [{ rows, remark, columns, inspect: inspectTeamPart }]);
  // The evidence of an imbalance is the region's longest wait.
  const showWait = (subject) => {
    const isIts = (row) => region(row).place === subject.place || subjects[row.subject].place === subject.place;
    const wait = rows.find((row) => subjects[row.subject].kind === "wait" && isIts(row));
    if (wait) view.select(wait);
  };
  return { ...view, follow: (subject) => (subject.kind === "finding" ? showWait(subject) : view.follow(subject)) };
}
