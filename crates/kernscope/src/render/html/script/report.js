// The page of `kernscope report`.

import { aboutView } from "./about.js";
import { data, link } from "./data.js";
import { flameView } from "./flame.js";
import { heatMapView } from "./heatmap.js";
import { inspector } from "./inspector.js";
import { start } from "./shell.js";
import { subjects } from "./subjects.js";
import { kernelView, placePairs, placeView, timesOf } from "./tables.js";
import { timelineView } from "./timeline.js";
import { duration, percent } from "./units.js";

/** The graphs of `places` on each clock that has time. */
function graphsOf(places, ownNs, morePairs, hostRemark) {
  const graph = (clock, title, remark) => ({
    title,
    remark,
    places,
    total: `All ${clock} time`,
    ownNs: ownNs[clock],
    pairs: ({ ns, place }, whole) => [
      ["Width", `${duration(ns)} (${percent(ns, whole)})`],
      ...(place ? morePairs(place) : []),
    ],
    panes: ({ place }) => place && timesOf(place.subject, clock),
  });
  const both = [
    graph("device", "Device time", "Device time, under what launched it."),
    graph("host", "Host time", hostRemark),
  ];
  return both.filter((it) => places.some((place) => it.ownNs(place) > 0));
}

function flameFamilies() {
  link(data.tree);
  // A section overlaps the other roots.
  const host = (place) => (subjects[place.subject].kind === "section" ? 0 : place.self_ns);
  const device = (place) => place.children.reduce((ns, child) => ns - child.device_ns, place.device_ns);
  const ofCallers = { host: (place) => place.host_ns, device: (place) => place.device_ns };
  const families = [
    {
      title: "By region",
      graphs: graphsOf(data.tree, { host, device }, placePairs, "Host time, summed over threads."),
    },
    {
      title: "By call stack",
      graphs: graphsOf(data.callers, ofCallers, () => [], "Only the host time inside launches is seen."),
    },
  ];
  const hasRegions = data.tree.some((place) => subjects[place.subject].kind === "region");
  return (hasRegions ? families : families.reverse()).filter((family) => family.graphs.length > 0);
}

const families = flameFamilies();
const hasKernels = subjects.some((subject) => subject.kind === "kernel");
const hasFunctions = data.functions.some((place) => subjects[place.subject].site);
const kernels = data.sections.length > 0 && { title: "Kernels", make: kernelView };
const tree = { title: "Tree", make: () => placeView("Tree", data.tree, "Regions and what they launch.") };
const reportTabs = [
  hasKernels ? kernels : tree,
  families.length > 0 && { title: "Flame graph", make: () => flameView(families) },
  data.timeline && { title: "Timeline", make: () => timelineView(timesOf) },
  data.ranks && { title: "Ranks", make: heatMapView },
  hasKernels ? tree : kernels,
  hasFunctions && {
    title: "Functions",
    make: () => placeView("Functions", data.functions, "A function's time is that of its regions and kernels."),
  },
  { title: "About", make: aboutView },
];
start(reportTabs.filter(Boolean), inspector);
