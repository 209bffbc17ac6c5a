// The page of `kernscope compare`.

import { data } from "./data.js";
import { clamp, el } from "./dom.js";
import { flameView } from "./flame.js";
import { inspector } from "./inspector.js";
import { memoryChangeView } from "./memory_changes.js";
import { start } from "./shell.js";
import { changeView, clocks, placePane, ratioOf, shiftTreeView, treePairs } from "./shifts.js";
import { addMargin } from "./source.js";
import { duration } from "./units.js";
import { whyView } from "./why.js";

/** Red for more time and blue for less, full at twice or half, and pale unless the change is sure. */
function shiftTint(shift) {
  if (!shift || ["same", "regrouped", "moved", "unknown"].includes(shift.verdict)) return ["line", 1, "ink"];
  const doublings = Math.log2(ratioOf(shift) ?? (shift.after_ns ? 2 : 0.5));
  const size = clamp(Math.abs(doublings), 0, 1) ** 0.6;
  return [doublings > 0 ? "hot" : "cold", shift.verdict === "unsure" ? 0.1 + 0.25 * size : 0.4 + 0.6 * size, "ink"];
}

function differentialGraphs(clock) {
  const graph = (title, key, remark) => {
    const totalNs = (place) => place[clock]?.[key] ?? 0;
    const belowNs = (place) =>
      place.children.reduce((ns, child) => ns + (child[clock] && !child.overlaps ? totalNs(child) : belowNs(child)), 0);
    return {
      title,
      remark,
      places: data.tree,
      total: `All ${clock} time`,
      ownNs: (place) => (place.overlaps ? 0 : Math.max(0, totalNs(place) - belowNs(place))),
      tint: ({ place }) => shiftTint(place?.[clock]),
      pairs: ({ place, ns }) => (place ? treePairs(place, clock) : [[title, duration(ns)]]),
      panes: ({ place }) => placePane(place, clock),
    };
  };
  const both = [
    graph("Widths after", "after_ns", "What was removed has no width here."),
    graph("Widths before", "before_ns", "What was added has no width here."),
  ];
  return both.filter((it) => data.tree.some((place) => it.ownNs(place) > 0));
}

const differentials = clocks
  .map(({ title, clock }) => ({ title, graphs: differentialGraphs(clock) }))
  .filter(({ graphs }) => graphs.length > 0);
const shiftLegend = el(
  "span.legend",
  { title: "Pale where the runs cannot tell" },
  "half",
  el("i.ramp"),
  "twice the time",
);
const changes = data.kernels.length + data.calls.length + data.host_code.length > 0 && {
  title: "Changes",
  make: changeView,
};
const regions = (data.tree.length > 0 || !changes) && { title: "Tree", make: shiftTreeView };
const opensOnChanges = data.kernels.length + data.host_code.length > 0;
const compareTabs = [
  opensOnChanges ? changes : regions,
  (data.reasons.length > 0 || data.environment || data.passed) && { title: "Why", make: whyView },
  data.memory.length > 0 && { title: "Memory", make: memoryChangeView },
  differentials.length > 0 && { title: "Flame graph", make: () => flameView(differentials, shiftLegend) },
  opensOnChanges ? regions : changes,
];
// A function's sum would count its kernels twice.
const atLines = data.kernels.filter((line) => line.part != null);
addMargin("Before", atLines, (line) => line.time.before_ns);
addMargin("After", atLines, (line) => line.time.after_ns);
start(compareTabs.filter(Boolean), inspector);
