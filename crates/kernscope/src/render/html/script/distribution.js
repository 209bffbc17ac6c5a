// The distribution of a row's times, on a log scale. Its buckets are in docs/profile-format.md.

import { largest } from "./data.js";
import { clamp, el, svg } from "./dom.js";
import { count, duration, percent, ticks } from "./units.js";

function bucketsOf({ histogram }) {
  if (!histogram) return [];
  const edge = (bucket) => {
    const step = bucket << histogram.shift;
    return 2 ** (step >> 6) * (1 + (step & 63) / 64);
  };
  const total = histogram.counts.reduce((sum, calls) => sum + calls, 0);
  return histogram.counts.flatMap((calls, at) => {
    const [low, high] = [edge(histogram.first + at), edge(histogram.first + at + 1)];
    // Buckets differ in width, so it is a bar's area that stands for its calls.
    return calls > 0 ? [{ low, high, calls, total, density: calls / total / Math.log(high / low) }] : [];
  });
}

/** The time that `fraction` of the calls are within, to the width of a bucket. */
export function quantile(spread, fraction) {
  let below = 0;
  for (const { low, high, calls, total } of bucketsOf(spread)) {
    const inside = (fraction * total - below) / calls;
    if (inside <= 1) return clamp(low + (high - low) * inside, spread.min_ns ?? 0, spread.max_ns ?? Infinity);
    below += calls;
  }
  return null;
}

/** An axis that holds all of `spreads`. `at` gives a time's place on it, from 0 to 100. */
function logAxis(spreads, margin) {
  const marks = spreads.flatMap((it) => {
    const deviations = it.min_ns == null && it.sd_ns ? [it.mean_ns - it.sd_ns, it.mean_ns + it.sd_ns] : [];
    return [it.min_ns, it.max_ns, it.mean_ns, ...deviations, ...bucketsOf(it).flatMap(({ low, high }) => [low, high])];
  });
  const logs = marks.filter((ns) => ns > 0).map(Math.log);
  const [least, most] = logs.length > 0 ? [Math.min(...logs), Math.max(...logs)] : [0, 0];
  const spare = Math.max((most - least) * margin, (0.2 - (most - least)) / 2);
  const [from, to] = [least - spare, most + spare];
  const at = (ns) => clamp((100 * (Math.log(Math.max(ns, 1)) - from)) / (to - from), 0, 100);
  return { low: Math.exp(from), high: Math.exp(to), at };
}

function logTicks({ low, high }) {
  if (high / low < 5) return ticks(low, high, 5);
  const factors = high / low < 200 ? [1, 2, 5] : high / low < 3000 ? [1, 3] : [1];
  const all = Array.from({ length: 20 }, (_, power) => factors.map((factor) => factor * 10 ** power)).flat();
  const inside = all.filter((ns) => ns >= low && ns <= high);
  const every = Math.ceil(inside.length / 7);
  return inside.filter((_, at) => at % every === 0).map((ns) => [ns, duration(ns).replace(/\.0+ /, " ")]);
}

/** The range as a line, a deviation each way as a box, and the mean as a dot. */
function whisker({ min_ns, max_ns, mean_ns, sd_ns }, { at }, y) {
  const x = (ns) => `${at(ns)}%`;
  const line = (name, from, to) => svg("line", { class: name, x1: x(from), x2: x(to), y1: y, y2: y });
  return [
    min_ns != null && max_ns != null && line("range", min_ns, max_ns),
    sd_ns != null &&
      line("deviation", Math.max(mean_ns - sd_ns, min_ns ?? 0), Math.min(mean_ns + sd_ns, max_ns ?? Infinity)),
    svg("circle", { class: "mean", cx: x(mean_ns), cy: y, r: 3.5 }),
  ];
}

/** A lone outlier among millions still gets `least` of height. */
function bars(buckets, { at }, tallest, least) {
  return buckets.map(({ low, high, calls, total, density }) => {
    const height = Math.max(least, (100 * density) / tallest);
    const box = { x: `${at(low)}%`, width: `${at(high) - at(low)}%`, y: `${100 - height}%`, height: `${height}%` };
    const words = `${duration(low)} to ${duration(high)}: ${count(calls)} (${percent(calls, total)})`;
    return svg("rect", box, svg("title", {}, words));
  });
}

/** A chart of one or more series, each a `spread` and a `hue`, on one axis. */
export function distribution(series) {
  const axis = logAxis(
    series.map((it) => it.spread),
    0.05,
  );
  const buckets = series.map((it) => bucketsOf(it.spread));
  const tallest = largest(buckets.flat(), (bucket) => bucket.density);
  const tinted = (at, children) => svg("g", { style: { color: `var(--${series[at].hue})` } }, children);
  const marks = logTicks(axis).map(([ns, label]) => [`${axis.at(ns)}%`, label]);
  const grid = marks.map(([x]) => svg("line", { class: "grid", x1: x, x2: x, y1: 0, y2: "100%" }));
  const whiskers = (y) => series.map((it, at) => tinted(at, whisker(it.spread, axis, y(at))));
  const labels = marks.map(([x, label]) => svg("text", { x, y: 14 }, label));
  const hasBars = tallest > 0;
  const plot = hasBars
    ? buckets.map((list, at) => tinted(at, bars(list, axis, tallest, 2.5)))
    : whiskers((at) => `${(100 * (at + 1)) / (series.length + 1)}%`);
  return el(
    series.length > 1 ? "div.distribution.overlaid" : "div.distribution",
    { role: "img", "aria-label": "The distribution of the times" },
    el("div.plot", {}, svg("svg", {}, grid, plot)),
    hasBars &&
      svg(
        "svg",
        { height: 6 + 12 * series.length },
        whiskers((at) => 11 + 12 * at),
      ),
    svg("svg", { class: "axis", height: 18 }, labels),
  );
}

/** The same in a table's cell, on an axis of its own. */
export function sparkline(spread, hue) {
  const axis = logAxis([spread], 0.04);
  const buckets = bucketsOf(spread);
  const tallest = largest(buckets, (bucket) => bucket.density);
  const style = { color: `var(--${hue})` };
  if (buckets.length === 0) return svg("svg", { class: "spark", style }, whisker(spread, axis, "50%"));
  const bar = ({ low, high, density }) =>
    `M${axis.at(low)} 100V${100 - Math.max(10, (100 * density) / tallest)}H${axis.at(high)}V100`;
  const attributes = { class: "spark bars", viewBox: "0 0 100 100", preserveAspectRatio: "none", style };
  return svg("svg", attributes, svg("path", { d: buckets.map(bar).join("") }));
}
