// The details of whatever is selected: its figures, the distribution of its times, and its source.

import { distribution, quantile } from "./distribution.js";
import { clamp, el, onKeys, replace } from "./dom.js";
import { sourceOf } from "./source.js";
import { doubtOf, nameCell, siteCell, swatch } from "./subjects.js";
import { bytes, count, counted, duration } from "./units.js";

const panes = el("div.panes");
const grip = el("div.grip", { role: "separator", tabindex: 0, "aria-label": "Height of the details" });
export const inspector = el("aside", { "aria-label": "Details" }, grip, panes);

function resizeInspector(height) {
  inspector.style.height = `${clamp(height, 120, innerHeight - 240)}px`;
}

grip.addEventListener("pointerdown", (event) => grip.setPointerCapture(event.pointerId));
grip.addEventListener("pointermove", (event) => {
  if (grip.hasPointerCapture(event.pointerId)) resizeInspector(innerHeight - event.clientY);
});
onKeys(grip, {
  ArrowUp: () => resizeInspector(inspector.offsetHeight + 40),
  ArrowDown: () => resizeInspector(inspector.offsetHeight - 40),
});

/** Names and values, less those with no value. */
export function pairList(pairs) {
  const known = pairs.filter((pair) => pair?.[1]);
  return el(
    "dl.pairs",
    {},
    known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
  );
}

/** Shows `subject`, or nothing, with `pairs` of its figures and any `more` panes. */
export function inspect(subject, pairs, ...more) {
  if (!subject) {
    replace(panes, el("p.empty", {}, "Nothing is selected."));
    return;
  }
  const source = sourceOf(subject);
  const tags = [subject.kind?.replace("_", " "), ...subject.tags.filter((tag) => !subject.name.endsWith(tag))]
    .filter(Boolean)
    .map((tag) => el("span.tag", {}, tag));
  const fullName = subject.full_name ?? (subject.name.length > 40 && subject.name);
  const identity = el(
    "div.pane.identity",
    { tabindex: 0 },
    el("h2", {}, nameCell(subject), tags),
    subject.site && el("p.site", {}, siteCell(subject)),
    pairList([...pairs, ["Full name", fullName && el("code", {}, fullName)]]),
    doubtOf(subject) && el("p.aside", {}, doubtOf(subject)),
  );
  replace(panes, identity, more, source?.element);
  source?.reveal();
}

function shapeText({ grid, global, block, registers, shared_bytes, local_bytes }) {
  const sizes = (name, list) => list?.[0] > 0 && `${name} ${list.filter((size) => size > 0).join("×")}`;
  const parts = [
    sizes("grid", grid),
    sizes("global size", global),
    sizes("block", block),
    registers != null && counted(registers, "register"),
    shared_bytes > 0 && `${bytes(shared_bytes)} shared`,
    local_bytes > 0 && `${bytes(local_bytes)} local`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function shapeList(shapes) {
  return shapes?.length > 0 && shapes.map((shape) => el("div", {}, shapeText(shape)));
}

export function perCall({ mean_ns, sd_ns }) {
  return duration(mean_ns) + (sd_ns == null ? "" : ` ± ${duration(sd_ns)}`);
}

function roughly(fraction, fewest) {
  return (spread) => spread.histogram && spread.count >= fewest && `≈ ${duration(quantile(spread, fraction))}`;
}

const LANDMARKS = [
  ["min", (spread) => duration(spread.min_ns)],
  ["median", roughly(0.5, 3)],
  ["mean", (spread) => duration(spread.mean_ns)],
  ["p99", roughly(0.99, 100)],
  ["max", (spread) => duration(spread.max_ns)],
];

/** A row of figures for each series. */
function landmarks(series) {
  const known = LANDMARKS.filter(([, value]) => series.some(({ row }) => value(row.spread)));
  const line = ({ row, hue, title }) =>
    el(
      "tr",
      {},
      title && el("th", {}, swatch(hue), ` ${title}`),
      known.map(([, value]) => el("td", {}, value(row.spread))),
    );
  const head = el(
    "tr",
    {},
    series[0].title && el("td"),
    known.map(([name]) => el("th", {}, name)),
  );
  return el("table.landmarks", {}, head, series.map(line));
}

/** The pane for the times of one or more series: each a `row`, a `hue` and perhaps a `title`. `scope` says whose they are. */
export function distributionPane(series, clock, scope) {
  const timed = series.filter(({ row }) => row?.spread.mean_ns != null);
  if (timed.length === 0) return null;
  const { calls, spread } = timed.at(-1).row;
  const isSplit = calls != null && spread.count > calls;
  // A mean of several runs has one run's count, and the times of all.
  const times = spread.histogram?.counts.reduce((sum, some) => sum + some) ?? spread.count;
  const ofSite = times > 1 && timed.length === 1 ? `, over all ${count(times)} from this site` : "";
  const all = scope ? `, ${scope}` : ofSite;
  const what = isSplit ? `Time of each of its ${count(times)} device kernels` : `Time per call on the ${clock}${all}`;
  const isWhole = timed.every(({ row }) => row.spread.histogram || row.spread.count === 1);
  const hasChart = timed.length > 1 || (times > 1 && (spread.sd_ns ?? spread.max_ns ?? spread.histogram) != null);
  return el(
    "div.pane.times",
    {},
    el("h3", {}, el("span", {}, what), !isWhole && el("em", {}, "The profile has only a summary")),
    hasChart
      ? distribution(timed.map(({ row, hue }) => ({ spread: row.spread, hue })))
      : el("p.empty", {}, isWhole ? "It ran once." : "Nothing is known of how the calls differ."),
    landmarks(timed),
  );
}
