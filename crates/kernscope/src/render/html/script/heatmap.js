// Ranks across and kernels down, red where a rank took longer than the row's mean.

import { keptChoice, recallNumbers, remember } from "./address.js";
import { data, largest } from "./data.js";
import { clamp, el, onKeys, svg } from "./dom.js";
import { inspect } from "./inspector.js";
import { framed } from "./shell.js";
import { likest, subjects } from "./subjects.js";
import { Surface } from "./surface.js";
import { count, counted, duration, percent, signed } from "./units.js";

const STRIP_HEIGHT = 23;
const TITLE_HEIGHT = 28;
const RANKS_HEIGHT = 24;
/** The distance from the mean at which a colour is full, as a part of the mean. */
const FULL_SHARE = 0.5;

/** An even job must look even, so a few percent of its largest row is never full. */
function fullNs({ rows }) {
  const furthest = largest(rows, (row) => Math.max(row.most[0] - row.mean_ns, row.mean_ns - row.least[0]));
  return Math.max(furthest, largest(rows, (row) => row.mean_ns) / 5);
}

const HEAT_SCALES = [
  { title: "By time", full: (strip) => strip.fullNs, legend: ["less", "more than the mean"] },
  { title: "By share", full: (strip) => FULL_SHARE * strip.mean_ns, legend: ["−50%", "+50% of the mean"] },
];

/** A cell is a `strip` and a `column`. */
class HeatMap {
  surface = new Surface("Heat map", this);
  scale = HEAT_SCALES[0];
  #matches = null;

  constructor({ groups, columns }) {
    Object.assign(this, { columns, titles: [], strips: [] });
    let top = RANKS_HEIGHT;
    for (const group of groups) {
      this.titles.push({ top, ...group });
      top += TITLE_HEIGHT;
      for (const row of group.rows) {
        const subject = subjects[row.subject] ?? {
          name: row.sum,
          text: row.sum.toLowerCase(),
          hue: "before",
          tags: [],
        };
        this.strips.push({ ...row, subject, top, fullNs: fullNs(group) });
        top += STRIP_HEIGHT;
      }
    }
    this.surface.right = 90;
    this.surface.setHeight(top + 8);
    this.surface.setExtent(0, columns.length, Math.min(columns.length, 4));
    const [working] = this.strips;
    const column = columns.findIndex(([, last]) => last >= working.most[1]);
    const excess = (strip) => (strip.sum ? 0 : strip.cells[column][0] - strip.mean_ns);
    const kernels = this.strips.filter((strip) => strip.subject.kind === "kernel");
    this.selected = { strip: kernels.reduce((a, b) => (excess(b) > excess(a) ? b : a), working), column };
    const [keptStrip, keptColumn] = recallNumbers("cell");
    if (this.strips[keptStrip] && columns[keptColumn])
      this.selected = { strip: this.strips[keptStrip], column: keptColumn };
    const move = (down, right) => {
      const strip = this.strips[clamp(this.strips.indexOf(this.selected.strip) + down, 0, this.strips.length - 1)];
      this.pick({ strip, column: clamp(this.selected.column + right, 0, columns.length - 1) });
    };
    onKeys(this.surface.element, {
      ArrowUp: () => move(-1, 0),
      ArrowDown: () => move(1, 0),
      ArrowLeft: () => move(0, -1),
      ArrowRight: () => move(0, 1),
      Home: () => move(0, -Infinity),
      End: () => move(0, Infinity),
      Enter: () => this.pick(this.selected, 2),
      n: () => this.#seek(1),
      p: () => this.#seek(-1),
    });
  }

  search(matches) {
    this.#matches = matches;
    this.surface.redraw();
  }

  goToResult() {
    if (!this.#matches?.(this.selected.strip.subject.text)) this.#seek(1);
  }

  #seek(by) {
    const at = this.strips.indexOf(this.selected.strip);
    const others = [...this.strips.slice(at + 1), ...this.strips.slice(0, at)];
    const strip = (by > 0 ? others : others.reverse()).find((it) => this.#matches?.(it.subject.text));
    if (strip) this.pick({ ...this.selected, strip });
  }

  follow(subject) {
    const strip = likest([this.selected.strip, ...this.strips], subject, (it) => it.subject);
    if (strip) this.pick({ ...this.selected, strip });
  }

  selectedSpan() {
    return [this.selected.column, this.selected.column + 1];
  }

  pick(cell, clicks) {
    this.selected = cell;
    if (clicks > 1) this.surface.zoomTo(cell.column - 8, cell.column + 9);
    this.surface.reveal(...this.selectedSpan());
    this.enter();
  }

  enter() {
    const { strip, column } = this.selected;
    remember("cell", `${this.strips.indexOf(strip)}_${column}`);
    this.surface.scrollTo(strip.top - RANKS_HEIGHT - TITLE_HEIGHT, strip.top + 2 * STRIP_HEIGHT);
    inspect(...this.describe(this.selected), this.#profile(this.selected));
  }

  describe({ strip, column }) {
    const { mean_ns, least, most } = strip;
    const [[ns, rank], [first, last]] = [strip.cells[column], this.columns[column]];
    const share = signed(ns - mean_ns, (size) => percent(size, mean_ns));
    const pairs = [
      [`Rank ${rank}`, duration(ns) + (mean_ns > 0 ? ` (${share})` : "")],
      first !== last && ["Stands for", `ranks ${first} to ${last}, as the furthest from the mean`],
      ["From", data.ranks.origins[column]],
      ["Mean", duration(mean_ns)],
      ["Least", `${duration(least[0])} on rank ${least[1]}`],
      ["Most", `${duration(most[0])} on rank ${most[1]}`],
      ["Imbalance", percent(most[0] - mean_ns, mean_ns)],
    ];
    return [strip.subject, pairs];
  }

  /** The strip as bars, with a line at its mean. */
  #profile({ strip, column }) {
    const y = (ns) => 100 - (100 * ns) / (strip.most[0] || 1);
    const width = strip.cells.length > 128 ? 1 : 0.86;
    const bar = ([ns], at) => `M${at} 100V${y(ns)}h${width}V100`;
    const chart = svg(
      "svg",
      { viewBox: `0 0 ${strip.cells.length} 100`, preserveAspectRatio: "none", class: "by-rank" },
      svg("path", { d: strip.cells.map(bar).join(""), style: { fill: `var(--${strip.subject.hue})` } }),
      svg("path", { class: "chosen", d: bar(strip.cells[column], column) }),
      svg("path", { class: "level", d: `M0 ${y(strip.mean_ns)}H${strip.cells.length}` }),
    );
    const ends = [this.columns[0][0], this.columns.at(-1)[1]].map((rank) => el("span", {}, `rank ${rank}`));
    const title = el("h3", {}, el("span", {}, "Time on each rank; the line is the mean"));
    return el("div.pane.times", {}, title, el("div.plot", {}, chart), el("p.ends", {}, ends));
  }

  find(x, y) {
    const { left, width, element } = this.surface;
    const strip = this.strips.find(({ top }) => top <= y && y < top + STRIP_HEIGHT);
    const isOnMap = strip && x >= left && x < left + width && y > element.scrollTop + RANKS_HEIGHT;
    return isOnMap ? { strip, column: Math.floor(this.surface.valueAt(x)) } : null;
  }

  #box(column) {
    const { from, to, scale, left } = this.surface;
    const [start, end] = [column, column + 1].map((it) => Math.round(left + (clamp(it, from, to) - from) * scale));
    return [start, end - start - (scale > 8 ? 2 : 0)];
  }

  #drawStrip(pen, strip, inSight) {
    const { left, width } = this.surface;
    const { subject, top, mean_ns } = strip;
    const [middle, height] = [top + STRIP_HEIGHT / 2 - 1, STRIP_HEIGHT - 2];
    const alpha = (this.#matches?.(subject.text) ?? true) ? 1 : 0.2;
    pen.box(subject.hue, 20, middle - 5, 10, 10, alpha);
    const used = pen.text("accent", subject.place ?? "", 38, middle, left - 90, { alpha });
    const indent = 38 + (used > 0 ? used + 8 : 0);
    pen.text("ink", subject.caption?.[0] ?? subject.name, indent, middle, left - indent - 12, { alpha });
    for (const column of inSight) {
      const [[x, length], [ns]] = [this.#box(column), strip.cells[column]];
      const heat = clamp((ns - mean_ns) / (this.scale.full(strip) || 1), -1, 1);
      if (length <= 0) continue;
      pen.box("grid", x, top, length, height, alpha);
      pen.box(heat > 0 ? "hot" : "cold", x, top, length, height, alpha * Math.abs(heat) ** 0.8);
      if (length > 58) pen.text("ink", duration(ns), x + length / 2, middle, length, { alpha, align: "center" });
    }
    const imbalance = percent(strip.most[0] - mean_ns, mean_ns);
    pen.text("faint", imbalance, left + width + 70, middle, 66, { alpha, align: "right" });
  }

  draw(pen) {
    this.surface.left = clamp(this.surface.element.clientWidth / 4, 150, 380);
    const { from, to, scale, left, width } = this.surface;
    const inSight = this.columns.map((_, at) => at).slice(Math.floor(from), Math.ceil(to));
    for (const { top, title, left_out } of this.titles) {
      pen.setFont(600);
      const used = pen.text("ink", title, 20, top + 16, left);
      pen.setFont(400);
      if (left_out > 0) pen.text("faint", `${count(left_out)} more not shown`, 30 + used, top + 16, width);
    }
    for (const strip of this.strips) {
      if (strip.top + STRIP_HEIGHT > pen.top && strip.top < pen.bottom) this.#drawStrip(pen, strip, inSight);
    }
    const [x, length] = this.#box(this.selected.column);
    if (length > 0) pen.outline(x - 1, this.selected.strip.top - 1, length + 2, STRIP_HEIGHT);
    pen.box("paper", -4, pen.top - 4, left + width + 100, RANKS_HEIGHT + 4);
    pen.box("line", 0, pen.top + RANKS_HEIGHT, left + width + 90, 1);
    pen.setFont(400, 11);
    const y = pen.top + RANKS_HEIGHT / 2;
    pen.text("faint", "Rank", left - 24, y, 60, { align: "right" });
    pen.text("faint", "Imbalance", left + width + 70, y, 66, { align: "right" });
    const every = [1, 2, 5, 10, 25, 50, 100, 250].find((step) => step * scale > 44) ?? 500;
    for (const column of inSight.filter((it) => it % every === 0 && it >= from - 0.5)) {
      const [start, room] = this.#box(column);
      pen.text("faint", String(this.columns[column][0]), start + room / 2, y, 60, { align: "center" });
    }
  }
}

export function heatMapView() {
  const { verdict, columns } = data.ranks;
  const map = new HeatMap(data.ranks);
  const [low, high] = [el("span"), el("span")];
  const useScale = (scale) => {
    map.scale = scale;
    [low.textContent, high.textContent] = scale.legend;
    map.surface.redraw();
  };
  const shared = columns[0][0] !== columns[0][1] && `In ${counted(columns.length, "column")}`;
  const remark = [el("span.legend", {}, low, el("i.ramp"), high), el("span.status", {}, shared), map.surface.tools];
  const body = [el("p.lead", {}, verdict), map.surface.element];
  return {
    element: framed(keptChoice("Colour", HEAT_SCALES, useScale).element, remark, body),
    search: (matches) => map.search(matches),
    focus: () => map.surface.element.focus(),
    goToResult: () => map.goToResult(),
    enter: () => map.enter(),
    subject: () => map.selected.strip.subject,
    follow: (subject) => map.follow(subject),
  };
}
