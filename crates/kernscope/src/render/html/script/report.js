// The page of `kernscope report`.

import { aboutView } from "./about.js";
import { data, link } from "./data.js";
import { flameView } from "./flame.js";
import { heatMapView } from "./heatmap.js";
import { idleView } from "./idle.js";
import { inspector } from "./inspector.js";
import { addReportMargins } from "./margins.js";
import { memoryView } from "./memory.js";
import { hasOverview, overviewView } from "./overview.js";
import { ratedWork } from "./rates.js";
import { rooflineView } from "./roofline.js";
import { linesView, teamView } from "./sampled.js";
import { start } from "./shell.js";
import { subjects } from "./subjects.js";
import { kernelView, placePairs, placeView, timesOf } from "./tables.js";
import { timelineView } from "./timeline.js";
import { estimated, percent } from "./units.js";

/** The graphs of `places` on each clock that has time. On the host's, `rest` names what is left of the run. */
function graphsOf(places, { host, device, morePairs = () => [], isSampled = () => false, remark, rest }) {
  const graph = (clock, more) => ({
    places,
    total: `All ${clock} time`,
    pairs: (frame, whole) => [
      ["Width", `${estimated(frame.ns, clock === "host" && isSampled(frame))} (${percent(frame.ns, whole)})`],
      ...(frame.place ? morePairs(frame.place) : []),
    ],
    panes: ({ place }) => place?.subject != null && timesOf(place.subject, clock),
    ...more,
  });
  const seenNs = places.reduce((ns, place) => ns + (host(place) ?? 0), 0);
  const left = { name: rest, ns: (data.run_ns ?? 0) - seenNs };
  const both = [
    places.some((place) => device(place) > 0) &&
      graph("device", { title: "Device time", remark: "Device time, under what launched it.", ownNs: device }),
    seenNs > 0 &&
      graph("host", {
        title: "Host time",
        remark,
        ownNs: (place) => (place === left ? left.ns : host(place)),
        ...(left.ns > 0 && { places: [...places, left], total: "The whole run" }),
      }),
  ].filter(Boolean);
  // Where the devices had little to do, the run is the host's.
  const deviceNs = places.reduce((ns, place) => ns + (device(place) ?? 0), 0);
  return deviceNs < data.run_ns / 2 ? both.reverse() : both;
}

function isTeamPart(place) {
  return ["work", "wait"].includes(subjects[place.subject].kind);
}

/** A section overlaps the other roots, and a team's parts are sums over threads of their region's time. */
function ownHostNs(place) {
  if (subjects[place.subject].kind === "section" || isTeamPart(place)) return 0;
  if (!place.children.some(isTeamPart)) return place.self_ns;
  const inside = place.children.filter((child) => !isTeamPart(child) && !child.is_adopted);
  return Math.max(
    0,
    inside.reduce((ns, child) => ns - child.total_ns, place.total_ns),
  );
}

function flameFamilies() {
  link(data.tree);
  const isSampled = data.lines != null || data.idle?.rows.some((row) => row.is_estimate) === true;
  const byRegion = graphsOf(data.tree, {
    host: ownHostNs,
    device: (place) => place.children.reduce((ns, child) => ns - child.device_ns, place.device_ns),
    morePairs: placePairs,
    remark: "Host time, summed over threads.",
    rest: "Outside every region, kernel and call",
  });
  const byStack = graphsOf(data.callers, {
    host: (place) => place.host_ns,
    device: (place) => place.device_ns,
    isSampled: ({ place }) =>
      isSampled && place != null && (subjects[place.subject]?.kind ?? "function") === "function",
    remark: isSampled
      ? "Kernels and calls are timed, and host code is estimated from samples."
      : "Host code has a stack only where the trace shows it keeping a GPU idle.",
    rest: data.lines ? "Not sampled" : "Host code with no known stack",
  });
  const families = [
    { title: "By region", graphs: byRegion },
    { title: "By call stack", graphs: byStack },
  ];
  const hasRegions = data.tree.some((place) => subjects[place.subject].kind === "region");
  return (hasRegions ? families : families.reverse()).filter((family) => family.graphs.length > 0);
}

const families = flameFamilies();
const hasKernels = subjects.some((subject) => subject.kind === "kernel");
const hasFunctions = data.functions.some((place) => subjects[place.subject].site);
const kernels = data.sections.length > 0 && { title: "Kernels", make: kernelView };
const tree = (data.tree.length > 0 || !data.lines) && {
  title: "Tree",
  make: () => placeView("Tree", data.tree, "Regions and what they launch."),
};
const ofFunctions = data.lines
  ? "A function's time includes its callees', and its own code is estimated from samples."
  : "A function's time is that of its regions and kernels.";
const memoryTab = data.memory && { title: "Memory", make: memoryView };
const reportTabs = [
  data.memory?.is_fatal && memoryTab,
  hasOverview && { title: "Overview", make: () => overviewView(reportTabs.map((tab) => tab.title)) },
  hasKernels ? kernels : tree,
  data.idle?.rows.length > 0 && { title: "Idle", make: idleView },
  data.lines && { title: "Lines", make: linesView },
  !data.memory?.is_fatal && memoryTab,
  families.length > 0 && { title: "Flame graph", make: () => flameView(families) },
  data.timeline && { title: "Timeline", make: () => timelineView(timesOf) },
  data.ranks && { title: "Ranks", make: heatMapView },
  ratedWork.length > 0 && { title: "Roofline", make: rooflineView },
  data.team_parts.length > 0 && { title: "Threads", make: teamView },
  hasKernels ? tree : kernels,
  hasFunctions && { title: "Functions", make: () => placeView("Functions", data.functions, ofFunctions) },
  { title: "About", make: aboutView },
].filter(Boolean);
addReportMargins();
start(reportTabs, inspector);
