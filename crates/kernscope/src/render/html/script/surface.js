// A canvas that zooms and pans along x, and scrolls along y. It is only ever the size of its window.

import { recallNumbers, remember } from "./address.js";
import { clamp, el, icon, onKeys } from "./dom.js";
import { paint } from "./theme.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const MARGIN = 20;

/**
 * `chart` has `draw(pen)`, `find(x, y)` for the item at a point, `describe(item)` for its subject
 * and figures, `pick(item, clicks)`, and `selectedSpan()` for where on the axis the selection is.
 * Its y counts from the top of all that scrolls.
 */
export class Surface {
  /** The room at each side of the axis, in pixels. */
  left = MARGIN;
  right = MARGIN;
  from = 0;
  to = 1;
  #whole = [0, 1];
  #finest = 1;
  #frame = 0;
  /** The zoom that the address had, until it is applied. */
  #kept = recallNumbers("zoom");
  #canvas = el("canvas");
  #content = el("div", {}, this.#canvas);

  constructor(label, chart) {
    this.chart = chart;
    this.element = el("div.surface", { tabindex: 0, role: "application", "aria-label": label }, this.#content);
    this.element.addEventListener("scroll", () => this.redraw());
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    addEventListener("themechange", () => this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.element);
    this.#followPointer();
    const reset = () => this.zoomTo(...this.#whole);
    const [closer, further] = [() => this.#zoomOnSelection(0.5), () => this.#zoomOnSelection(2)];
    onKeys(this.element, {
      "+": closer,
      "=": closer,
      "-": further,
      0: reset,
      Escape: reset,
      a: () => this.#pan(-this.width / 5),
      d: () => this.#pan(this.width / 5),
    });
    const tool = (title, onclick, path) => el("button.tool", { title, "aria-label": title, onclick }, icon(path));
    this.tools = el(
      "div.zoom",
      {},
      tool("Zoom out", further, "M3 8h10"),
      tool("Zoom in", closer, "M3 8h10M8 3v10"),
      tool("Show all", reset, "M2 6V2h4M14 6V2h-4M2 10v4h4M14 10v4h-4"),
    );
  }

  /** The axis runs from `from` to `to`, and no less of it than `finest` is ever shown. */
  setExtent(from, to, finest) {
    this.#whole = [from, Math.max(to, from + finest)];
    this.#finest = finest;
    this.zoomTo(...(this.#kept.length === 2 ? this.#kept : this.#whole));
    this.#kept = [];
  }

  setHeight(height) {
    this.#content.style.height = `${height}px`;
  }

  get width() {
    return Math.max(1, this.element.clientWidth - this.left - this.right);
  }

  /** Pixels for each unit of the axis. */
  get scale() {
    return this.width / (this.to - this.from);
  }

  valueAt(x) {
    return this.from + (x - this.left) / this.scale;
  }

  zoomTo(from, to) {
    const [least, most] = this.#whole;
    const span = clamp(to - from, this.#finest, most - least);
    this.from = clamp((from + to - span) / 2, least, most - span);
    this.to = this.from + span;
    remember("zoom", span < most - least ? [this.from, this.to].map((it) => +it.toFixed(2)).join("_") : null);
    this.redraw();
  }

  zoomBy(factor, around = (this.from + this.to) / 2) {
    const allowed = Math.max(factor, this.#finest / (this.to - this.from));
    this.zoomTo(around - (around - this.from) * allowed, around + (this.to - around) * allowed);
  }

  /** Pans, if none of this stretch is in sight. */
  reveal(from, to) {
    const span = this.to - this.from;
    if (to <= this.from || from >= this.to) this.zoomTo(from - span / 2, from + span / 2);
  }

  /** Scrolls, if not all of these heights are in sight. */
  scrollTo(top, bottom) {
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, bottom - clientHeight));
    this.redraw();
  }

  redraw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      const { clientWidth: width, clientHeight: height, scrollTop: top } = this.element;
      if (width === 0) return;
      Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
      Object.assign(this.#canvas.style, { width: `${width}px`, height: `${height}px` });
      const context = this.#canvas.getContext("2d");
      context.scale(devicePixelRatio, devicePixelRatio);
      context.translate(0, -top);
      this.chart.draw(new Pen(context, top, top + height));
    });
  }

  /** Centres what is in sight of the selection. If the reader has panned away from it, the middle stays. */
  #zoomOnSelection(factor) {
    const [start, end] = this.chart.selectedSpan();
    const [from, to] = end < this.from || start > this.to ? [this.from, this.to] : [start, end];
    const middle = (Math.max(from, this.from) + Math.min(to, this.to)) / 2;
    const half = (factor * (this.to - this.from)) / 2;
    this.zoomTo(middle - half, middle + half);
  }

  #pan(pixels) {
    this.zoomTo(this.from + pixels / this.scale, this.to + pixels / this.scale);
  }

  #wheel(event) {
    const scrolls = this.element.scrollHeight > this.element.clientHeight;
    const perUnit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#pan(event.deltaX * perUnit);
    else if (scrolls && !event.ctrlKey && !event.metaKey) return;
    else this.zoomBy(2 ** (clamp(event.deltaY * perUnit, -60, 60) / 100), this.valueAt(event.offsetX));
    event.preventDefault();
    hideTooltip();
  }

  #followPointer() {
    const canvas = this.#canvas;
    const under = (event) => this.chart.find(event.offsetX, event.offsetY + this.element.scrollTop);
    let [lastX, dragged] = [0, 0];
    canvas.addEventListener("pointerdown", (event) => {
      [lastX, dragged] = [event.clientX, 0];
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      const isDragging = canvas.hasPointerCapture(event.pointerId);
      const item = isDragging ? null : under(event);
      if (isDragging) {
        this.#pan(lastX - event.clientX);
        [lastX, dragged] = [event.clientX, dragged + Math.abs(lastX - event.clientX)];
      }
      canvas.style.cursor = isDragging ? "grabbing" : item ? "pointer" : "";
      if (item) showTooltip(event, ...this.chart.describe(item));
      else hideTooltip();
    });
    canvas.addEventListener("pointerleave", hideTooltip);
    canvas.addEventListener("click", (event) => {
      const item = dragged < 4 && under(event);
      if (item) this.chart.pick(item, event.detail);
    });
  }
}

/** Draws in the theme's colours. `top` and `bottom` bound what is in sight. */
class Pen {
  constructor(context, top, bottom) {
    Object.assign(this, { context, top, bottom });
    context.textBaseline = "middle";
    this.setFont(400);
  }

  setFont(weight, size = 12) {
    this.context.font = `${weight} ${size}px ${paint("sans")}`;
  }

  box(hue, x, y, width, height, alpha = 1) {
    const { context } = this;
    Object.assign(context, { fillStyle: paint(hue), globalAlpha: alpha });
    if (width < 8 || height < 8) context.fillRect(x, y, width, height);
    else {
      context.beginPath();
      context.roundRect(x, y, width, height, 3);
      context.fill();
    }
  }

  outline(x, y, width, height) {
    const { context } = this;
    Object.assign(context, { strokeStyle: paint("ink"), lineWidth: 2, globalAlpha: 1 });
    context.beginPath();
    context.roundRect(x, y, Math.max(width, 1), height, 3);
    context.stroke();
  }

  /** Writes as much of `words` as fits in `room`, and returns the width that it took. */
  text(hue, words, x, y, room, { alpha = 1, align = "left" } = {}) {
    const { context } = this;
    if (room < 22) return 0;
    let shown = words.slice(0, room / 3);
    let { width } = context.measureText(shown);
    for (let kept = shown.length; width > room && kept > 0; ) {
      kept = Math.min(kept - 1, Math.floor((kept * room) / width));
      shown = `${words.slice(0, kept)}…`;
      ({ width } = context.measureText(shown));
    }
    Object.assign(context, { fillStyle: paint(hue), globalAlpha: alpha, textAlign: align });
    context.fillText(shown, x, y);
    return width;
  }

  /** A subject's name on its box, and its site if there is room. */
  label(subject, x, y, room, hue = "on-hue", alpha = 1) {
    const isCropped = subject.brief && this.context.measureText(subject.name).width > room - 10;
    const [name, site] = subject.caption ?? [isCropped ? subject.brief : subject.name, subject.site];
    const used = this.text(hue, name, x + 6, y, room - 10, { alpha }) + 8;
    if (site && room - used > 70) this.text(hue, site, x + 6 + used, y, room - 10 - used, { alpha: 0.68 * alpha });
  }
}
