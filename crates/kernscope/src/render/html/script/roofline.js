// The roofline: each kernel's FLOP/s by its FLOP per byte, under what the machine can do.
//
// Both axes are logarithmic, and places are percentages of the plot. A kernel of which only one rate
// is known lies somewhere on a line, and is marked where that line meets the edge of the plot.

import { keptChoice } from "./address.js";
import { data, largest } from "./data.js";
import { el, replace, svg } from "./dom.js";
import { inspect } from "./inspector.js";
import { timeColumn } from "./listing.js";
import { intensity, ratedWork, ratePairs } from "./rates.js";
import { framed } from "./shell.js";
import { likest, subjectColumns, subjects } from "./subjects.js";
import { figureColumn, Table } from "./table.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { byteRate, duration, flopRate, percent } from "./units.js";

const PLACE_TITLES = { device: "Device", host: "Host", unknown: "Other" };
/** More dots would hide each other. The table has every row. */
const MOST_DOTS = 500;

/** An axis of whole decades around `values`: its ends, its marks, and the `place` of a value. */
function decadeAxis(values) {
  const logs = values.filter((it) => it > 0).map(Math.log10);
  const [low, high] = [Math.floor(Math.min(...logs) - 0.1), Math.ceil(Math.max(...logs) + 0.1)];
  const step = Math.ceil((high - low) / 7);
  return {
    least: 10 ** low,
    most: 10 ** high,
    marks: Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, at) => 10 ** (low + at * step)),
    place: (value) => (100 * (Math.log10(value) - low)) / (high - low),
  };
}

/** The axes that hold `rows` and `roof`, and where on them each row's dot is. */
function rooflineLayout(rows, roof) {
  const ceilings = [roof.fp64_per_s, roof.fp32_per_s];
  const ridges = ceilings.map((flops) => flops && roof.bytes_per_s && flops / roof.bytes_per_s);
  const x = decadeAxis([0.2, 5, ...ridges, ...rows.map((row) => row.flops_per_byte)]);
  const point = (row) => [
    row.flops_per_byte ?? (row.flops_per_s ? x.most : x.least),
    row.flops_per_s ?? row.bytes_per_s * x.least,
  ];
  const slope = roof.bytes_per_s ? [x.least, ceilings.some(Boolean) ? x.least : x.most] : [];
  const heights = [...ceilings, ...slope.map((it) => it * roof.bytes_per_s), ...rows.map((row) => point(row)[1])];
  const y = decadeAxis(heights);
  const at = (flopsPerByte, flops) => [`${x.place(flopsPerByte)}%`, `${100 - y.place(flops)}%`];
  const segment = (name, from, to) => {
    const [[x1, y1], [x2, y2]] = [at(...from), at(...to)];
    return svg("line", { class: name, x1, y1, x2, y2 });
  };
  /** A line of one bandwidth, from the left edge up to `ceiling`. */
  const diagonal = (name, bandwidth, ceiling) => {
    const end = Math.min(x.most, ceiling / bandwidth);
    return segment(name, [x.least, x.least * bandwidth], [end, end * bandwidth]);
  };
  return { x, y, point, at, segment, diagonal };
}

function rooflineAxes({ x, y, at, segment }) {
  return [
    x.marks.map((mark) => [
      segment("grid", [mark, y.least], [mark, y.most]),
      svg("text", { x: at(mark, 1)[0], y: "100%", dy: 17 }, intensity(mark)),
    ]),
    y.marks.map((mark) => [
      segment("grid", [x.least, mark], [x.most, mark]),
      svg("text", { class: "left", x: -12, y: at(1, mark)[1], dy: 4 }, flopRate(mark, intensity)),
    ]),
    svg("text", { x: "50%", y: "100%", dy: 33 }, "FLOP per byte"),
  ];
}

function roofLines({ x, y, at, segment, diagonal }, { bytes_per_s, fp64_per_s, fp32_per_s }) {
  const ceiling = (name, flops, dy) =>
    flops && [
      segment("roof", [bytes_per_s ? flops / bytes_per_s : x.least, flops], [x.most, flops]),
      svg("text", { class: "of-roof end", x: "100%", dx: -14, y: at(1, flops)[1], dy }, `${name} ${flopRate(flops)}`),
    ];
  const slope = bytes_per_s && [
    diagonal("roof", bytes_per_s, Math.max(fp64_per_s ?? 0, fp32_per_s ?? 0) || y.most),
    svg("text", { class: "of-roof", x: 10, y: at(1, 3 * x.least * bytes_per_s)[1], dy: -4 }, byteRate(bytes_per_s)),
  ];
  return [slope, ceiling("FP32", fp32_per_s, -6), ceiling("FP64", fp64_per_s, 14)];
}

function rooflinePairs(row) {
  return [["Time", duration(row.total_ns)], ...ratePairs(row)];
}

/** Draws `rows` in `plot`, and returns a function that marks the selected one. */
function drawRoofline(plot, rows, roof, select) {
  const layout = rooflineLayout(rows, roof);
  const { x, y, point, at, segment, diagonal } = layout;
  const longest = largest(rows, (row) => row.total_ns);
  const dotOf = (row) => {
    const [subject, [cx, cy]] = [subjects[row.subject], at(...point(row))];
    return svg("circle", {
      class: row.flops_per_byte ? "rated" : "rated partly",
      cx,
      cy,
      r: 4 + 6 * Math.sqrt(row.total_ns / longest),
      style: { color: `var(--${subject.kind === "kernel" ? subject.hue : "accent"})` },
      "aria-label": `${subject.name} ${subject.site}`,
      onclick: () => select(row),
      onpointermove: (event) => showTooltip(event, subject, rooflinePairs(row)),
      onpointerleave: hideTooltip,
    });
  };
  // The longest come first, so the smaller dots lie on top of theirs.
  const dots = new Map(rows.slice(0, MOST_DOTS).map((row) => [row, dotOf(row)]));
  const guide = svg("g");
  replace(
    plot,
    svg("svg", { class: "axis" }, rooflineAxes(layout), roofLines(layout, roof), guide, [...dots.values()]),
  );
  const lineOf = (row) =>
    row.bytes_per_s
      ? diagonal("guide", row.bytes_per_s, y.most)
      : segment("guide", [x.least, row.flops_per_s], [x.most, row.flops_per_s]);
  return (selected, isShown) => {
    for (const [row, dot] of dots) {
      dot.classList.toggle("selected", row === selected);
      dot.classList.toggle("unmatched", !isShown(row));
    }
    replace(guide, selected && !selected.flops_per_byte && lineOf(selected));
  };
}

function rooflineColumns(rows) {
  const { site, name } = subjectColumns(rows, "Name");
  const ofPeak = (title, key, drop) =>
    figureColumn(
      title,
      (row) => row[key],
      (share) => percent(share, 1),
      { drop },
    );
  return [
    { ...name, width: Math.min(name.width, 180) },
    timeColumn("Time", (row) => row.total_ns, { width: 84, drop: 2 }),
    figureColumn("Bandwidth", (row) => row.bytes_per_s, byteRate, { width: 104 }),
    ofPeak("Of peak", "bandwidth_share", 5),
    figureColumn("Compute", (row) => row.flops_per_s, flopRate, { width: 124, drop: 4 }),
    ofPeak("Of FP64", "fp64_share", 1),
    ofPeak("Of FP32", "fp32_share", 0),
    { ...site, width: Math.min(site.width, 260), drop: 4.5 },
  ];
}

export function rooflineView() {
  const plot = el("div.plot", { role: "img", "aria-label": "Roofline" });
  let [mark, matches, shown] = [];
  const text = (row) => subjects[row.subject].text;
  const onSelect = (row) => {
    mark(row, (it) => !matches || matches(text(it)));
    if (row) inspect(subjects[row.subject], rooflinePairs(row));
    else inspect();
  };
  const table = new Table({ label: "Rates", text, onSelect });
  const places = Object.entries(PLACE_TITLES)
    .map(([on, title]) => ({ on, title, rows: ratedWork.filter((row) => row.on === on) }))
    .filter(({ rows }) => rows.length > 0);
  const chooser = keptChoice("Place", places, (place) => {
    shown = place;
    const roof = data.rates.roofs.find((it) => it.on === place.on) ?? {};
    mark = drawRoofline(plot, place.rows, roof, (row) => table.select(row));
    table.show(rooflineColumns(place.rows), place.rows);
  });
  const follow = (subject) => {
    const row = likest(ratedWork, subject);
    if (row && row.on !== shown.on) chooser.choose(places.find(({ on }) => on === row.on));
    if (row) table.select(row);
  };
  const hasRings = ratedWork.some((row) => !row.flops_per_byte);
  const rings = hasRings ? ["A ring has only one rate, and lies somewhere on its line."] : [];
  const remark = [el("span", {}, [...data.rates.notes, ...rings].join(" ")), table.status];
  const element = framed(places.length > 1 && chooser.element, remark, el("div.roofline", {}, plot, table.element));
  const search = (wanted) => {
    matches = wanted;
    table.search(wanted);
  };
  return { ...table.asView(element), search, subject: () => subjects[table.selected?.subject], follow };
}
