// A trace against time: a track for each thread and each queue.

import { data, largest } from "./data.js";
import { clamp, el, onKeys } from "./dom.js";
import { inspect } from "./inspector.js";
import { LANE_HEIGHT, placeTracks, RULER_HEIGHT } from "./lanes.js";
import { framed } from "./shell.js";
import { subjects } from "./subjects.js";
import { Surface } from "./surface.js";
import { count, duration, instant, ticks } from "./units.js";

const GUTTER = 150;

/** A slice is a `lane` and an index `at` in it. */
class Timeline {
  surface = new Surface("Timeline", this);
  status = el("span.status", { role: "status" });
  /** For each subject, whether the search finds it; null with no search. */
  #found = null;

  constructor(tracks, panes) {
    Object.assign(this, placeTracks(tracks), { panes });
    const end = largest(this.lanes, (lane) => lane.end(lane.size - 1));
    const start = this.lanes.reduce((least, lane) => Math.min(least, lane.starts[0]), end);
    this.surface.left = GUTTER;
    this.surface.setHeight(this.height);
    this.surface.setExtent(start, end, Math.max(50, end / 1e12));
    this.selected = { lane: this.lanes[0], at: 0 };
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

  search(matches) {
    this.#found = matches && subjects.map((subject) => matches(subject.text));
    let found = 0;
    for (const lane of matches ? this.lanes : []) {
      for (let at = 0; at < lane.size; at++) found += this.#found[lane.subjects[at]];
    }
    this.status.textContent = matches ? `${count(found)} found` : "";
    this.surface.redraw();
  }

  /** Goes to the next slice in time that the search finds, or with none, of the same subject. */
  #seek(by) {
    const { lane: own, at: index } = this.selected;
    const isWanted = (subject) => this.#found?.[subject] ?? subject === own.subjects[index];
    let best = null;
    for (const lane of this.lanes) {
      const ahead = (at) => by * (lane.starts[at] - own.starts[index] || lane.top - own.top || at - index);
      let at = lane === own ? index : lane.nearest(own.starts[index]);
      while (at >= 0 && at < lane.size && !(ahead(at) > 0 && isWanted(lane.subjects[at]))) at += by;
      const isNearer = at >= 0 && at < lane.size && !(best && by * (lane.starts[at] - best.lane.starts[best.at]) >= 0);
      if (isNearer) best = { lane, at };
    }
    if (best) this.select(best);
  }

  select(slice) {
    const { lane, at } = slice;
    this.selected = slice;
    this.surface.reveal(lane.starts[at], lane.end(at), lane.top - 2 * RULER_HEIGHT, lane.top + 2 * LANE_HEIGHT);
    inspect(...this.describe(slice), this.panes(lane.subjects[at], lane.track.is_device ? "device" : "host"));
  }

  pick(slice, clicks) {
    const { lane, at } = slice;
    const spare = lane.lengths[at] / 10;
    if (clicks > 1) this.surface.zoomTo(lane.starts[at] - spare, lane.end(at) + spare);
    this.select(slice);
  }

  describe({ lane, at }) {
    const together = lane.counts?.[at] ?? 1;
    const pairs = [
      together > 1 && ["Drawn as one", `${count(together)} launches, of which this is the longest`],
      [together > 1 ? "They span" : lane.track.is_device ? "On the device" : "On the host", duration(lane.lengths[at])],
      ["Start", instant(lane.starts[at], 1000)],
      ["Track", `${lane.track.group}, ${lane.track.name}`],
    ];
    return [subjects[lane.subjects[at]], pairs];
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
    const isFound = (at) => this.#found?.[lane.subjects[at]] ?? true;
    for (let at = lane.firstFrom(from); at < lane.size && starts[at] <= to; ) {
      const [x, width] = this.#box(lane, at);
      if (lengths[at] * scale >= 1) {
        const subject = subjects[lane.subjects[at]];
        const strength = !isFound(at) ? 0.16 : lane.counts?.[at] > 1 ? 0.6 : 1;
        pen.box(subject.hue, x, top, width > 3 ? width - 1 : width, LANE_HEIGHT - 2, strength);
        if (width > 32) pen.label(subject, x, top + LANE_HEIGHT / 2 - 1, width, isFound(at) ? "on-hue" : "faint");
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

  draw(pen) {
    const { from, to, scale, width } = this.surface;
    const isInSight = ({ top }) => top > pen.top - RULER_HEIGHT && top < pen.bottom;
    const marks = ticks(from, to, width / 130).map(([ns, words]) => [Math.round(GUTTER + (ns - from) * scale), words]);
    for (const [x] of marks) pen.box("grid", x, pen.top, 1, pen.bottom - pen.top);
    for (const { top, height, words, isGroup } of this.headings.filter(isInSight)) {
      if (isGroup) pen.box("line", 0, top, GUTTER + width + 20, 1);
      pen.setFont(isGroup ? 600 : 400);
      pen.text(isGroup ? "ink" : "faint", words, isGroup ? 20 : 30, top + height / 2 + (isGroup ? 2 : -1), GUTTER - 36);
    }
    pen.setFont(400);
    for (const lane of this.lanes.filter(isInSight)) this.#drawLane(pen, lane);
    const [x, length] = this.#box(this.selected.lane, this.selected.at);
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
  return {
    element: framed(null, remark, timeline.surface.element),
    search: (matches) => timeline.search(matches),
    focus: () => timeline.surface.element.focus(),
    enter: () => timeline.select(timeline.selected),
  };
}
