// The devices' idle time, by what the host was doing and where.

import { data, largest } from "./data.js";
import { inspect } from "./inspector.js";
import { listView, timeColumn } from "./listing.js";
import { tabLink } from "./shell.js";
import { subjectColumns, subjects } from "./subjects.js";
import { figureColumn, shareCell } from "./table.js";
import { count, duration, estimated, percent } from "./units.js";

export const CAUSE_MEANINGS = {
  host_code: "The CPU was still running your code or a framework's, with nothing launched.",
  launch: "The next work was being launched, or was on its way to the GPU.",
  synchronisation: "The CPU was waiting for the GPU, and had yet to learn that it was done.",
  copy: "The CPU was in a call that copies memory.",
  allocation: "The CPU was getting, freeing or pinning memory.",
  compilation: "The CPU was compiling or loading code.",
  mpi: "The CPU was in an MPI call.",
  api: "The CPU was in another call of the GPU's runtime.",
  other_queue: "The next work was launched, but followed work on another queue.",
  unknown: "The trace does not say what the CPU was doing.",
};

/** Each is its start, its length and its parts. */
export const idleGaps = (data.timeline?.tracks ?? []).flatMap((track) => track.gaps?.slice(+track.has_lead_in) ?? []);

function inspectIdle(row) {
  const subject = subjects[row.subject];
  // A finding gives the sum at a line, whatever was called from it.
  const isAlike = ({ cause, file, line }) =>
    line != null && cause === subject.cause && file === subject.file && line === subject.line;
  const alike = data.idle.rows.filter((it) => isAlike(subjects[it.subject]));
  const alikeNs = alike.reduce((ns, it) => ns + it.total_ns, 0);
  const isInGap = idleGaps.some(([, , parts]) => parts.some(([it]) => it === row.subject));
  inspect(subject, [
    ["Idle for", `${estimated(row.total_ns, row.is_estimate)} (${percent(row.total_ns, data.idle.idle_ns)})`],
    ["Gaps", count(row.gaps)],
    [
      `All ${subject.tags[0]} here`,
      alike.length > 1 &&
        `${estimated(
          alikeNs,
          alike.some((it) => it.is_estimate),
        )}, in ${alike.length} rows`,
    ],
    ["Why", CAUSE_MEANINGS[subject.cause]],
    ["Timeline", isInGap && tabLink("Timeline", (view) => view.showGap(subject), "Show a gap that it caused")],
  ]);
}

export function idleView() {
  const { rows, idle_ns, devices } = data.idle;
  const most = largest(rows, (row) => row.total_ns);
  const { site, name } = subjectColumns(rows, "Name");
  const share = (row, ns) => shareCell(ns, most, idle_ns, subjects[row.subject].hue);
  const columns = () => [
    { title: "Idle", width: 140, isChart: true, drop: 1, value: (row) => row.total_ns, cell: share },
    timeColumn("Total", (row) => row.total_ns),
    figureColumn("Gaps", (row) => row.gaps, count, { drop: 0 }),
    { title: "Cause", width: 128, isText: true, value: (row) => subjects[row.subject].tags[0] },
    site,
    name,
  ];
  const summed = devices > 1 ? ", summed over the GPUs" : "";
  const remark = `What the host was doing while the GPU had no work. The rows add up to ${duration(idle_ns)}${summed}.`;
  return listView("Idle", [{ rows, remark, columns, inspect: inspectIdle }]);
}
