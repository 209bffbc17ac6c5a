// The tables of a comparison: kernels and calls, and the tree.

import { data, largest, link } from "./data.js";
import { el } from "./dom.js";
import { distributionPane, inspect } from "./inspector.js";
import { listView } from "./listing.js";
import { tabLink } from "./shell.js";
import { subjectColumns, subjects } from "./subjects.js";
import { figureColumn } from "./table.js";
import { count, duration, estimated, signed } from "./units.js";

const RUNS_LISTED = 10;
const PLACES_LISTED = 6;
const flatRows = new Map([...data.kernels, ...data.calls].map((line) => [line.subject, line]));

function shiftNs(shift) {
  return shift && (shift.after_ns ?? 0) - (shift.before_ns ?? 0);
}

export function ratioOf(shift) {
  return shift?.before_ns > 0 && shift.after_ns != null ? shift.after_ns / shift.before_ns : null;
}

export function shiftBadge(shift, words = shift.verdict) {
  return el(`span.verdict.${shift.verdict}`, {}, words);
}

export function shiftPairs(shift, clock, isEstimate = false) {
  const times = [shift.before_ns, shift.after_ns].map((ns) => estimated(ns, isEstimate) || "none");
  return [
    [`On the ${clock}`, times.join(" → ")],
    ["Change", [signed(shiftNs(shift), duration), shift.growth].filter(Boolean).join(", ")],
    ["95% interval", shift.interval.slice(1, -1)],
  ];
}

/** The overlaid distributions of a row that has `sides`. */
function sidesPane({ sides, subject }, clock, scope) {
  const series = [
    { row: sides[0], hue: "before", title: "Before" },
    { row: sides[1], hue: subjects[subject].hue, title: "After" },
  ];
  return distributionPane(series, clock, scope);
}

/** Those of one place in the tree, which has only its own launches. */
export function placePane(place, clock) {
  return place?.sides && flatRows.get(place.counted_in).clock === clock && sidesPane(place, clock, "at this place");
}

/** A bar from the middle: right for more time and left for less, and pale unless that is sure. */
function shiftBar(shift, most) {
  const ns = shiftNs(shift);
  const style = {
    [ns > 0 ? "left" : "right"]: "50%",
    width: `${(50 * Math.abs(ns)) / (most || 1)}%`,
    background: `var(--${ns > 0 ? "hot" : "cold"})`,
    opacity: ["same", "unsure", "regrouped", "moved", "unknown"].includes(shift.verdict) ? 0.4 : 1,
  };
  return el("span.balance", {}, el("i", { style }));
}

function shiftColumns(rows, of, words, isEstimate = false) {
  const time = (ns) => estimated(ns, isEstimate);
  const size = (row) => of(row) && Math.abs(shiftNs(of(row)));
  const most = largest(rows, size);
  const letters = (text) => largest(rows, (row) => text(row)?.length);
  const tinted = (row, text) => el(`span.${of(row).verdict}`, {}, text);
  const interval = (row) => of(row)?.interval.slice(1, -1) || null;
  return [
    { title: "Impact", width: 104, isChart: true, drop: 3, value: size, cell: (row) => shiftBar(of(row), most) },
    figureColumn("Before", (row) => of(row)?.before_ns, time, { width: 92, drop: 4 }),
    figureColumn("After", (row) => of(row)?.after_ns, time, { width: 92, drop: 5 }),
    {
      title: "Change",
      width: 92,
      value: (row) => shiftNs(of(row)),
      cell: (row, ns) => tinted(row, signed(ns, duration)),
    },
    { title: "Growth", width: 84, value: (row) => ratioOf(of(row)), cell: (row) => tinted(row, of(row).growth) },
    {
      title: "95% interval",
      width: 150,
      isText: true,
      drop: 0,
      value: interval,
      cell: (_, text) => el("span.faint", {}, text),
    },
    {
      title: "Calls",
      width: Math.max(72, 20 + 8 * letters((row) => row.calls)),
      drop: 2,
      value: (row) => (row.calls ? Number(row.calls.split(" ").at(-1).replaceAll(",", "")) : null),
      cell: (row) => row.calls,
    },
    {
      title: "Verdict",
      width: Math.max(84, 36 + 6.4 * letters(words)),
      isText: true,
      value: words,
      cell: (row, text) => shiftBadge(of(row), text),
    },
  ];
}

function callCount({ calls }) {
  return calls !== "" && el("span", {}, calls === "1" ? "1 call" : `${calls} calls`);
}

/** The places in the tree that a flat row is the sum of, if there are several. Each is judged apart. */
function placesOf(line) {
  const places = data.tree.filter((place) => place.counted_in === line.subject && place[line.clock]);
  const item = (place) => {
    const { name, brief } = subjects[place.subject];
    const link = tabLink("Tree", (view) => view.select(place), brief ?? name);
    return el("div.part", {}, link, callCount(place), shiftBadge(place[line.clock]));
  };
  const more = places.length > PLACES_LISTED && el("div", {}, `and ${count(places.length - PLACES_LISTED)} more`);
  return places.length > 1 && [places.slice(0, PLACES_LISTED).map(item), more];
}

function inspectLine(line) {
  const subject = subjects[line.subject];
  const isSampled = subject.kind === "host_code";
  const isGroup = line.sides.some((side) => side?.others.length > 0);
  const runs = (side) =>
    side?.runs_ns.length > 1 &&
    side.runs_ns.slice(0, RUNS_LISTED).map(duration).join(", ") + (side.runs_ns.length > RUNS_LISTED ? ", …" : "");
  const reason = data.reasons.find((it) => data.kernels[it.kernel] === line);
  const differences = reason?.differences.map(({ figure, before, after }) =>
    el("div", {}, `${figure} ${before} → ${after}`),
  );
  const pairs = [
    ["Verdict", shiftBadge(line.time, line.verdict)],
    ...shiftPairs(line.time, line.clock, isSampled),
    ["Calls", line.calls],
    ["Sum of", placesOf(line)],
    ["Part of the change", line.part != null && `${(100 * line.part).toFixed(0)}%`],
    ["It was", line.was],
    ["Counted in it", line.sides.flatMap((side) => side?.others ?? []).join(", ")],
    ["Code", reason?.diff && tabLink("Why", (view) => view.follow(subject), "differs")],
    ["Differences", differences?.length > 0 && differences],
    ["Runs before", runs(line.sides[0])],
    ["Runs after", runs(line.sides[1])],
  ];
  inspect(subject, pairs, !isSampled && sidesPane(line, line.clock, isGroup && "of all the kernels counted in it"));
}

function changeColumns(rows, heading, isEstimate) {
  const { site, name } = subjectColumns(rows, heading);
  const hasTwoClocks = rows.some((row) => row.clock !== rows[0].clock);
  const clock = { title: "Clock", width: 72, isText: true, drop: 1, value: (row) => (hasTwoClocks ? row.clock : null) };
  const [time, verdict] = [(row) => row.time, (row) => row.verdict];
  return [...shiftColumns(rows, time, verdict, isEstimate), clock, site, name];
}

export function changeView() {
  const text = (line) => `${subjects[line.subject].text} ${line.verdict} ${line.was?.toLowerCase() ?? ""}`;
  const list = (title, heading, rows, remark) => {
    const columns = () => changeColumns(rows, heading, rows === data.host_code);
    return { title, rows, remark, columns, inspect: inspectLine };
  };
  const lists = [
    list("Kernels", "Kernel", data.kernels),
    list("Host code", "Function", data.host_code, "Outside kernels and calls, as estimated from samples."),
    list("Copies, fences and API calls", "Call", data.calls),
  ];
  const shown = lists.filter(({ rows }) => rows.length > 0);
  const sureNs = (rows) =>
    largest(rows, ({ time }) => ["slower", "faster"].includes(time.verdict) && Math.abs(shiftNs(time)));
  // The table opens on host code if the largest sure change is there.
  if (sureNs(data.host_code) > sureNs(data.kernels)) shown.unshift(...shown.splice(shown.indexOf(lists[1]), 1));
  const view = listView("Changes", shown, text);
  // A place in the tree may be counted under another kernel's name.
  const counted = (subject) => subjects[data.tree.find((it) => subjects[it.subject] === subject)?.counted_in];
  return { ...view, follow: (subject) => view.follow(counted(subject) ?? subject) };
}

const CLOCKS = [
  { title: "Device time", clock: "device" },
  { title: "Host time", clock: "host" },
];
/** Those on which something in the tree took time. */
export const clocks = CLOCKS.filter(({ clock }) => data.tree.some((place) => place[clock]));
export const treeRoots = link(data.tree);

/** The flat row that counts a place, if that has more in it. */
function wholeOf(place) {
  const line = flatRows.get(place.counted_in);
  if (!line || (line.subject === place.subject && line.calls === place.calls)) return null;
  const link = tabLink(
    "Changes",
    (view) => view.select(line),
    subjects[line.subject].brief ?? subjects[line.subject].name,
  );
  return el("div.part", {}, link, callCount(line), shiftBadge(line.time, line.verdict));
}

export function treePairs(place, clock) {
  const [shift, whole] = [place[clock], wholeOf(place)];
  return [
    shift && [whole ? "Verdict here" : "Verdict", shiftBadge(shift)],
    ...(shift ? shiftPairs(shift, clock) : []),
    [whole ? "Calls here" : "Calls", place.calls],
    ["Part of", whole],
  ];
}

export function shiftTreeView() {
  const list = ({ title, clock }) => {
    const columns = () => {
      const { site, branch } = subjectColumns(data.tree, "Name");
      const [shift, verdict] = [(place) => place[clock], (place) => place[clock]?.verdict];
      return [branch, ...shiftColumns(data.tree, shift, verdict), site];
    };
    const show = (place) => inspect(subjects[place.subject], treePairs(place, clock), placePane(place, clock));
    const remark = "Each place is judged on its own launches.";
    return { title, clock, rows: data.tree, roots: treeRoots, remark, columns, inspect: show };
  };
  const text = (place, { clock }) => `${subjects[place.subject].text} ${place[clock]?.verdict ?? ""}`;
  return listView("Tree", (clocks.length > 0 ? clocks : [{}]).map(list), text);
}
