// A flame graph of one clock, with its root on top and the widest frames first.

import { keptChoice, recallNumbers, remember } from "./address.js";
import { link } from "./data.js";
import { el, onKeys, replace } from "./dom.js";
import { inspect } from "./inspector.js";
import { framed } from "./shell.js";
import { likest, subjects } from "./subjects.js";
import { Surface } from "./surface.js";
import { percent } from "./units.js";

const FRAME_HEIGHT = 27;
const FLAME_TOP = 4;

/** Frames for `places`, each as wide as its own time and its children. Parents come first. */
function layOut(places, ownNs) {
  const frames = [{ parent: null, ns: 0 }];
  for (const place of places) frames.push({ parent: (place.parent ?? -1) + 1, ns: ownNs(place) ?? 0, place });
  for (const frame of frames.slice(1).reverse()) frames[frame.parent].ns += frame.ns;
  link(frames);
  Object.assign(frames[0], { start: 0, depth: 0 });
  const levels = [[frames[0]]];
  for (const level of levels) {
    for (const above of level) {
      above.children = above.children.filter((it) => it.ns > 0).sort((a, b) => b.ns - a.ns);
      let { start } = above;
      for (const frame of above.children) {
        Object.assign(frame, { start, depth: above.depth + 1, above });
        start += frame.ns;
      }
    }
    const next = level.flatMap((frame) => frame.children);
    if (next.length > 0) levels.push(next);
  }
  return levels;
}

function lastUnder(frame) {
  let last = frame;
  while (last.children.length > 0) last = last.children.at(-1);
  return last;
}

/**
 * A graph has a `title`, `places` with a `parent` and a `subject` or a `name`, `ownNs(place)`, `pairs(frame,
 * whole)` and `panes(frame)` for the details, and perhaps `tint(frame)` for a hue and its strength.
 */
class Flame {
  surface = new Surface("Flame graph", this);
  status = el("span.status", { role: "status" });
  #matches = null;
  /** The frames that the search finds, widest first. */
  #found = [];

  constructor() {
    const beside = (by) => {
      const level = this.levels[this.selected.depth];
      return level[level.indexOf(this.selected) + by];
    };
    onKeys(this.surface.element, {
      ArrowUp: () => this.select(this.selected.above),
      ArrowDown: () => this.select(this.selected.children[0]),
      ArrowLeft: () => this.select(beside(-1)),
      ArrowRight: () => this.select(beside(1)),
      Home: () => this.select(this.root),
      End: () => this.select(lastUnder(this.root)),
      Enter: () => this.pick(this.selected),
      n: () => this.#seek(1),
      p: () => this.#seek(-1),
    });
  }

  show(graph) {
    const [kept] = this.graph ? [] : recallNumbers("frame");
    this.graph = graph;
    this.levels = layOut(graph.places, graph.ownNs);
    this.frames = this.levels.flat();
    [this.root] = this.frames;
    this.surface.setHeight(2 * FLAME_TOP + this.levels.length * FRAME_HEIGHT);
    this.surface.setExtent(0, this.root.ns, 1);
    this.search(this.#matches);
    let heaviest = this.root;
    while (heaviest.children.length > 0 && heaviest.depth < 8) [heaviest] = heaviest.children;
    this.selected = this.frames[kept] ?? heaviest;
  }

  /** Shows the selection again, and leaves the zoom as it is. */
  enter() {
    const top = this.selected.depth * FRAME_HEIGHT;
    this.surface.scrollTo(top, top + FRAME_HEIGHT + 2 * FLAME_TOP);
    remember("frame", this.frames.indexOf(this.selected));
    inspect(...this.describe(this.selected), this.graph.panes(this.selected));
  }

  /** Selects the widest frame that is like `subject`. */
  follow(subject) {
    const frames = [this.selected, ...this.frames.toSorted((a, b) => b.ns - a.ns)];
    this.select(likest(frames, subject, (it) => this.#subject(it)));
  }

  goToResult() {
    if (!this.#found.includes(this.selected)) this.#seek(1);
  }

  #seek(by) {
    const at = this.#found.indexOf(this.selected);
    const frame = this.#found.at((at < 0 ? Math.min(by, 0) : at + by) % this.#found.length);
    if (frame && frame.ns * this.surface.scale < 4)
      this.surface.zoomTo(frame.start - 4 * frame.ns, frame.start + 5 * frame.ns);
    this.select(frame);
  }

  search(matches) {
    this.#matches = matches;
    let ns = 0;
    for (const frame of this.frames.slice(1)) {
      frame.isFound = matches?.(this.#subject(frame).text) ?? true;
      frame.isCounted = frame.isFound || frame.above.isCounted;
      if (frame.isFound && !frame.above.isCounted) ns += frame.ns;
    }
    this.#found = matches ? this.frames.filter((it) => it.isFound).sort((a, b) => b.ns - a.ns) : [];
    this.status.textContent = matches ? `${percent(ns, this.root.ns)} matches` : "";
    this.surface.redraw();
  }

  select(frame) {
    if (!frame) return;
    this.selected = frame;
    this.surface.reveal(...this.selectedSpan());
    this.enter();
  }

  selectedSpan() {
    return [this.selected.start, this.selected.start + this.selected.ns];
  }

  pick(frame) {
    this.surface.zoomTo(frame.start, frame.start + frame.ns);
    this.select(frame);
  }

  #subject({ place }) {
    const name = place?.name ?? this.graph.total;
    return subjects[place?.subject] ?? { name, text: name.toLowerCase(), hue: "frame", tags: [] };
  }

  describe(frame) {
    return [this.#subject(frame), this.graph.pairs(frame, this.root.ns)];
  }

  find(x, y) {
    const ns = this.surface.valueAt(x);
    const level = this.levels[Math.floor((y - FLAME_TOP) / FRAME_HEIGHT)];
    return level?.find((frame) => frame.start <= ns && ns < frame.start + frame.ns);
  }

  #box({ start, ns, depth }) {
    const { from, to, scale, left } = this.surface;
    const [first, last] = [Math.max(start, from), Math.min(start + ns, to)];
    return [left + (first - from) * scale, FLAME_TOP + depth * FRAME_HEIGHT, (last - first) * scale];
  }

  draw(pen) {
    const height = FRAME_HEIGHT - 2;
    const first = Math.max(0, Math.floor(pen.top / FRAME_HEIGHT) - 1);
    for (const level of this.levels.slice(first, Math.ceil(pen.bottom / FRAME_HEIGHT))) {
      let inked = 0;
      for (const frame of level) {
        const [x, y, width] = this.#box(frame);
        const isFound = frame.isFound ?? !this.#matches;
        // Of the frames that share a pixel, one is drawn.
        if (width <= 0 || (width < 1 && x < inked && !(this.#matches && isFound))) continue;
        const subject = this.#subject(frame);
        const [hue, strength, ink] = this.graph.tint?.(frame) ?? [subject.hue, 1];
        pen.box(hue, x, y, Math.max(1, width > 3 ? width - 1.5 : width), height, isFound ? strength : 0.16);
        pen.label(subject, x, y + height / 2, width, isFound ? ink : "faint");
        inked = x + Math.max(1, width);
      }
    }
    const [x, y, width] = this.#box(this.selected);
    if (width > 0) pen.outline(x, y, width - 1.5, height);
  }
}

/** `families` each have a `title` and `graphs`, which each have a `remark` too. */
export function flameView(families, legend) {
  const flame = new Flame();
  const [second, remark] = [el("div"), el("span")];
  let [graphs, widths] = [];
  const showGraph = (graph) => {
    remark.textContent = graph.remark;
    flame.show(graph);
    flame.enter();
  };
  const showFamily = (family) => {
    ({ graphs } = family);
    widths = keptChoice("Width", graphs, showGraph);
    replace(second, widths.element);
  };
  const controls = [keptChoice("Graph", families, showFamily).element, second];
  // A kernel may have time on only the other clock.
  const follow = (subject) => {
    const hasIt = (graph) => graph.places.some((it) => subjects[it.subject] === subject && graph.ownNs(it) > 0);
    if (!hasIt(flame.graph) && graphs.some(hasIt)) widths.choose(graphs.find(hasIt));
    flame.follow(subject);
  };
  return {
    element: framed(controls, [remark, legend, flame.status, flame.surface.tools], flame.surface.element),
    search: (matches) => flame.search(matches),
    goToResult: () => flame.goToResult(),
    focus: () => flame.surface.element.focus(),
    enter: () => flame.enter(),
    subject: () => subjects[flame.selected.place?.subject],
    follow,
  };
}
