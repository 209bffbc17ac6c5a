// What the details say of a slice of the timeline, which may be a gap in a device's work.

import { data } from "./data.js";
import { el } from "./dom.js";
import { nameCell, siteCell, subjects } from "./subjects.js";
import { count, duration, estimated, instant, percent } from "./units.js";

const LENGTH_TITLES = { device: "On the device", host: "On the host", stack: "First to last call" };

function isLeadIn({ lane, at }) {
  return at === 0 && lane.track.has_lead_in;
}

/** A gap's length, or 0 for the wait before a device's first work, which is no idle time. */
export function idleNs(gap) {
  return isLeadIn(gap) ? 0 : gap.lane.lengths[gap.at];
}

export function partNs({ lane, at }, subject) {
  return lane.parts[at].find(([it]) => subjects[it] === subject)?.[1] ?? 0;
}

/** The cause with most of a gap's time, in words. */
function causeOf({ lane, at }) {
  const sums = new Map();
  for (const [subject, ns] of lane.parts[at]) {
    const [cause] = subjects[subject].tags;
    sums.set(cause, (sums.get(cause) ?? 0) + ns);
  }
  return [...sums].reduce((a, b) => (b[1] > a[1] ? b : a))[0];
}

export function gapCaption(gap) {
  const { lane, at } = gap;
  return [duration(lane.lengths[at]), `${causeOf(gap)}: ${subjects[lane.subjects[at]].name}`];
}

/** A subject and its figures. */
export function describeSlice(slice) {
  const { lane, at } = slice;
  const [subject, length] = [subjects[lane.subjects[at]], duration(lane.lengths[at])];
  const where = [
    ["Start", instant(lane.starts[at], 1000)],
    ["Track", `${lane.track.group}, ${lane.track.name}`],
  ];
  if (lane.parts) {
    const name = isLeadIn(slice) ? `${length} before any work` : `GPU idle for ${length}`;
    const [[, ns, isEstimate]] = lane.parts[at];
    const pairs = [
      ["Waiting for", causeOf(slice)],
      ["Largest part", `${subject.brief ?? subject.name}, ${estimated(ns, isEstimate)}`],
    ];
    return [{ ...subject, name, parts: null, kind: "gap", tags: [] }, [...pairs, ...where]];
  }
  const together = lane.counts?.[at] ?? 1;
  const pairs = [
    together > 1 && ["Drawn as one", `${count(together)} launches, of which this is the longest`],
    [together > 1 ? "They span" : LENGTH_TITLES[lane.track.holds], length],
    ...where,
    lane.track.holds === "stack" && [
      "Seen",
      "on the stack of each call in this stretch, and may have returned between them",
    ],
  ];
  return [subject, pairs];
}

/** What a gap is made of. */
export function gapPane({ lane, at }) {
  const [parts, wholeNs] = [lane.parts[at], lane.lengths[at]];
  const row = (ns, isEstimate, ...cells) =>
    el("tr", {}, el("td", {}, percent(ns, wholeNs)), el("td", {}, estimated(ns, isEstimate)), cells);
  const named = ([index, ns, isEstimate]) => {
    const subject = subjects[index];
    const what = el("div.site", {}, nameCell(subject), siteCell(subject)[0]);
    return row(ns, isEstimate, el("td.faint", {}, subject.tags[0]), el("td.wide", {}, what));
  };
  const restNs = parts.reduce((ns, part) => ns - part[1], wholeNs);
  const rest = restNs > 0 && row(restNs, false, el("td.faint", { colspan: 2 }, "in smaller parts"));
  const title = el("h3", {}, el("span", {}, "What the host was doing"));
  const note = data.lines && el("p.aside", {}, "The Idle tab has the sampled lines of all gaps together.");
  return el("div.pane.parts", {}, title, el("table.ranking", {}, parts.map(named), rest), note);
}
