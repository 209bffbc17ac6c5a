// A trace against time: a track for each thread and each queue.

import { recallNumbers, remember } from "./address.js";
import { data, largest } from "./data.js";
import { clamp, el, onKeys } from "./dom.js";
import { inspect } from "./inspector.js";
import { LANE_HEIGHT, placeTracks, RULER_HEIGHT } from "./lanes.js";
import { framed } from "./shell.js";
import { describeSlice, gapCaption, gapPane, idleNs, partNs } from "./slices.js";
import { likest, subjects } from "./subjects.js";
import { Surface } from "./surface.js";
import { count, ticks } from "./units.js";

const GUTTER = 150;

function isSameSlice(a, b) {
  return a.lane === b.lane && a.at === b.at;
}

function byStart(a, b) {
  return a.lane.starts[a.at] - b.lane.starts[b.at] || a.lane.top - b.lane.top || a.at - b.at;
}

/** A slice is a `lane` and an index `at` in it. */
class Timeline {
  surface = new Surface("Timeline", this);
  status = el("span.status", { role: "status" });
  /** For each subject, whether the search finds it; null with no search. */
  #found = null;
  /** The slices that it finds, in order of time, once they are asked for. */
  #results = null;

  constructor(tracks, panes) {
    Object.assign(this, placeTracks(tracks), { panes });
    const end = largest(this.lanes, (lane) => lane.end(lane.size - 1));
    const start = this.lanes.reduce((least, lane) => Math.min(least, lane.starts[0]), end);
    this.surface.left = GUTTER;
    this.surface.setHeight(this.height);
    this.surface.setExtent(start, end, Math.max(50, end / 1e12));
    // Longest first. The wait for a device's first work is no idle time, and comes last.
    this.gaps = this.#slices((lane) => lane.parts).sort((a, b) => idleNs(b) - idleNs(a));
    const [lane, at] = recallNumbers("slice");
    const kept = this.lanes[lane]?.starts[at] != null && { lane: this.lanes[lane], at };
    this.selected = kept || (this.gaps[0] ?? { lane: this.lanes[0], at: 0 });
    const along = (by) => {
      const { lane, at } = this.selected;
      this.select({ lane, at: clamp(at + by, 0, lane.size - 1) });
    };
    const across = (by) => {
      const { lane: old, at } = this.selected;
      const lane = this.lanes[this.lanes.indexOf(old) + by];
      if (lane) this.select({ lane, at: lane.nearest(Math.max(old.starts[at], this.surface.from)) });
    };
    onKeys(this.surface.element, {
      ArrowLeft: () => along(-1),
      ArrowRight: () => along(1),
      ArrowUp: () => across(-1),
      ArrowDown: () => across(1),
      Home: () => along(-Infinity),
      End: () => along(Infinity),
      Enter: () => this.pick(this.selected, 2),
      n: () => this.#seek(1),
      p: () => this.#seek(-1),
    });
  }

  /** Those for which `isWanted(lane, at)` holds, in order of time. */
  #slices(isWanted) {
    const slices = [];
    for (const lane of this.lanes) {
      for (let at = 0; at < lane.size; at++) if (isWanted(lane, at)) slices.push({ lane, at });
    }
    return slices.sort(byStart);
  }

  search(matches) {
    this.#found = matches && subjects.map((subject) => matches(subject.text));
    this.#results = null;
    let found = 0;
    for (const lane of matches ? this.lanes : []) {
      for (let at = 0; at < lane.size; at++) found += this.#isFound(lane, at);
    }
    this.status.textContent = matches ? `${count(found)} found` : "";
    this.surface.redraw();
  }

  #isFound(lane, at) {
    return this.#found?.[lane.subjects[at]] ?? true;
  }

  goToResult() {
    if (this.#found) this.#seek(0);
  }

  /**
   * Goes round the slices that the search finds. With no search, it goes round the gaps by length, or
   * the slices of the selection's subject. With 0, it goes to the first.
   */
  #seek(by) {
    const own = this.selected;
    const isAlike = (lane, at) => lane.subjects[at] === own.lane.subjects[own.at];
    if (this.#found) this.#results ??= this.#slices((lane, at) => this.#isFound(lane, at));
    const round = this.#results ?? (own.lane.parts ? this.gaps : this.#slices(isAlike));
    if (round.length === 0) return;
    const place = round.findIndex((slice) => isSameSlice(slice, own));
    const earlier = () => round.filter((slice) => byStart(slice, own) < 0).length;
    const next = by === 0 ? 0 : place >= 0 ? place + by : earlier() + Math.min(by, 0);
    const at = (next + round.length) % round.length;
    this.show(round[at]);
    const what = this.#found ? "found" : own.lane.parts ? "gaps, by length" : "like it";
    this.status.textContent = `${count(at + 1)} of ${count(round.length)} ${what}`;
  }

  /** Selects the longest slice that is like `subject`. */
  follow(subject) {
    const own = subjects[this.selected.lane.subjects[this.selected.at]];
    if (subject.cause && subject !== own && this.gaps.some((gap) => partNs(gap, subject) > 0))
      return this.showGap(subject);
    const present = new Set(this.lanes.flatMap((lane) => [...new Set(lane.subjects)]));
    const wanted = likest([own, ...subjects.filter((_, at) => present.has(at))], subject, (it) => it);
    if (!wanted || wanted === own) return;
    // A kernel's slice on the device says more than that of its launch.
    const weight = ({ lane, at }) => lane.lengths[at] + (lane.track.holds === "device" ? 1e15 : 0);
    const slices = this.#slices((lane, at) => subjects[lane.subjects[at]] === wanted);
    this.show(slices.reduce((a, b) => (weight(b) > weight(a) ? b : a)));
  }

  /** Zooms to the gap in which `subject` has most time, or with none to the longest of all. */
  showGap(subject) {
    const gap = this.gaps.reduce((a, b) => (idleNs(b) > 0 && partNs(b, subject) > partNs(a, subject) ? b : a));
    this.#zoomAround(gap, 0.6);
    this.select(gap);
  }

  /** Selects a slice, and zooms if it is too narrow to be seen. */
  show(slice) {
    if (slice.lane.lengths[slice.at] * this.surface.scale < 3) this.#zoomAround(slice, 20);
    this.select(slice);
  }

  #zoomAround({ lane, at }, lengths) {
    const spare = lengths * lane.lengths[at];
    this.surface.zoomTo(lane.starts[at] - spare, lane.end(at) + spare);
  }

  selectedSpan() {
    const { lane, at } = this.selected;
    return [lane.starts[at], lane.end(at)];
  }

  select(slice) {
    this.selected = slice;
    if (!this.#found) this.status.textContent = "";
    this.surface.reveal(...this.selectedSpan());
    this.enter();
  }

  /** Shows the selection again, and leaves the zoom as it is. */
  enter() {
    const { lane, at } = this.selected;
    remember("slice", `${this.lanes.indexOf(lane)}_${at}`);
    this.surface.scrollTo(lane.top - 2 * RULER_HEIGHT, lane.top + 2.5 * LANE_HEIGHT);
    const pane = lane.parts ? gapPane(this.selected) : this.panes(lane.subjects[at], lane.track.holds);
    inspect(...describeSlice(this.selected), pane);
  }

  pick(slice, clicks) {
    if (clicks > 1) this.#zoomAround(slice, 0.1);
    this.select(slice);
  }

  describe(slice) {
    return describeSlice(slice);
  }

  find(x, y) {
    const lane = this.lanes.find(({ top }) => top <= y && y < top + LANE_HEIGHT);
    if (!lane || x < GUTTER || y < this.surface.element.scrollTop + RULER_HEIGHT) return null;
    const ns = this.surface.valueAt(x);
    const at = lane.nearest(ns);
    return lane.distance(at, ns) * this.surface.scale < 3 ? { lane, at } : null;
  }

  #box(lane, at) {
    const { from, to, scale } = this.surface;
    const start = Math.max(lane.starts[at], from);
    return [GUTTER + (start - from) * scale, (Math.min(lane.end(at), to) - start) * scale];
  }

  /** Slices narrower than a pixel share one, which has the longest's colour and is as dark as they are busy. */
  #drawLane(pen, lane) {
    const { from, to, scale } = this.surface;
    const { starts, lengths, top } = lane;
    const isFound = (at) => this.#isFound(lane, at);
    for (let at = lane.firstFrom(from); at < lane.size && starts[at] <= to; ) {
      const [x, width] = this.#box(lane, at);
      if (lengths[at] * scale >= 1) {
        const subject = subjects[lane.subjects[at]];
        const strength = !isFound(at) ? 0.16 : lane.counts?.[at] > 1 || lane.parts ? 0.6 : 1;
        pen.box(subject.hue, x, top, width > 3 ? width - 1 : width, LANE_HEIGHT - 2, strength);
        const [named, ink] = lane.parts ? [{ caption: gapCaption({ lane, at }) }, "ink"] : [subject, "on-hue"];
        if (width > 32) pen.label(named, x, top + LANE_HEIGHT / 2 - 1, width, isFound(at) ? ink : "faint");
        at += 1;
        continue;
      }
      const edge = this.surface.valueAt(Math.floor(x) + 1);
      let [best, busy] = [at, 0];
      do {
        busy += lengths[at];
        if ((isFound(at) - isFound(best) || lengths[at] - lengths[best]) > 0) best = at;
        at += 1;
      } while (at < lane.size && starts[at] < edge && lengths[at] * scale < 1);
      const strength = !isFound(best) ? 0.16 : this.#found ? 1 : clamp(busy * scale, 0.45, 1);
      pen.box(subjects[lane.subjects[best]].hue, Math.floor(x), top, 1, LANE_HEIGHT - 2, strength);
    }
  }

  /** Marks a gap's stretch on every track, so that what the host did in it stands out. */
  #frameGap(pen, x, length) {
    const height = pen.bottom - pen.top;
    for (const edge of [x, x + length]) pen.box("ink", edge - 0.5, pen.top, 1, height, 0.55);
    pen.box("accent", x, pen.top - 4, length, height + 8, 0.1);
  }

  draw(pen) {
    const { from, to, scale, width } = this.surface;
    const isInSight = ({ top }) => top > pen.top - RULER_HEIGHT && top < pen.bottom;
    const marks = ticks(from, to, width / 130).map(([ns, words]) => [Math.round(GUTTER + (ns - from) * scale), words]);
    for (const [x] of marks) pen.box("grid", x, pen.top, 1, pen.bottom - pen.top);
    // A track's name stays in sight for as long as one of its lanes does.
    const held = ({ top, lanes = 1, ...rest }) => ({
      ...rest,
      top: rest.isGroup ? top : clamp(pen.top + RULER_HEIGHT + 1, top, top + (lanes - 1) * LANE_HEIGHT),
    });
    for (const { top, height, words, isGroup } of this.headings.map(held).filter(isInSight)) {
      if (isGroup) pen.box("line", 0, top, GUTTER + width + 20, 1);
      pen.setFont(isGroup ? 600 : 400);
      pen.text(isGroup ? "ink" : "faint", words, isGroup ? 20 : 30, top + height / 2 + (isGroup ? 2 : -1), GUTTER - 36);
    }
    pen.setFont(400);
    for (const lane of this.lanes.filter(isInSight)) this.#drawLane(pen, lane);
    const [x, length] = this.#box(this.selected.lane, this.selected.at);
    if (length >= 0 && this.selected.lane.parts) this.#frameGap(pen, x, length);
    if (length >= 0) pen.outline(x, this.selected.lane.top, length - 1, LANE_HEIGHT - 2);
    pen.box("paper", -4, pen.top - 4, GUTTER + width + 28, RULER_HEIGHT + 4);
    pen.box("line", 0, pen.top + RULER_HEIGHT, GUTTER + width + 20, 1);
    pen.setFont(400, 11);
    for (const [at, words] of marks) {
      pen.box("line", at, pen.top + 8, 1, RULER_HEIGHT - 8);
      if (at < GUTTER + width - 40) pen.text("faint", words, at + 5, pen.top + 15, 120);
    }
  }
}

/** `panes(subject, clock)` adds to the details of a slice. */
export function timelineView(panes) {
  const { tracks, notes } = data.timeline;
  const timeline = new Timeline(tracks, panes);
  const hint = notes.join(" ") || "Drag to pan. Ctrl and the wheel zoom, and a double click fits a slice.";
  const remark = [el("span", { title: hint }, hint), timeline.status, timeline.surface.tools];
  const longest = timeline.gaps.length > 0 && el("button.plain", { onclick: () => timeline.showGap() }, "Longest gap");
  return {
    element: framed(longest, remark, timeline.surface.element),
    search: (matches) => timeline.search(matches),
    goToResult: () => timeline.goToResult(),
    focus: () => timeline.surface.element.focus(),
    enter: () => timeline.enter(),
    subject: () => subjects[timeline.selected.lane.subjects[timeline.selected.at]],
    follow: (subject) => timeline.follow(subject),
    showGap: (subject) => timeline.showGap(subject),
  };
}
