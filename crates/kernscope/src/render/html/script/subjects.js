// Names, sites and colours, which are the same in every view.

import { briefName, croppable, splitNames } from "./cropping.js";
import { data, largest } from "./data.js";
import { clamp, el } from "./dom.js";

const HUES = 10;
const SPAN_HUES = 4;
const HUE_OF_KIND = { api: "call", fence: "wait", copy: "copy", wait: "wait" };
export const HUE_OF_CAUSE = {
  host_code: "hue-1",
  launch: "hue-5",
  synchronisation: "hue-4",
  copy: "copy",
  allocation: "hue-3",
  compilation: "hue-9",
  mpi: "hue-6",
  api: "call",
  other_queue: "hue-7",
  unknown: "frame",
};

export const subjects = data.subjects;

function spanHue(name) {
  return `span-${[...name.slice(-24)].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % SPAN_HUES}`;
}

// The largest kernels come first, so they differ most in colour.
let kernelsSeen = 0;
for (const subject of subjects) {
  const isKernel = subject.kind === "kernel" || subject.kind === "nested";
  const file = data.files[subject.file];
  subject.hue = isKernel ? `hue-${kernelsSeen++ % HUES}` : (HUE_OF_KIND[subject.kind] ?? spanHue(subject.name));
  if (subject.cause) subject.hue = HUE_OF_CAUSE[subject.cause];
  const lines = subject.line ?? subject.candidates;
  subject.place = file ? file.name + (lines ? `:${lines}` : "") : (subject.address ?? "");
  if (subject.is_approximate) subject.place = subject.place ? `~${subject.place}` : "no line";
  subject.caller = [subject.function, subject.via && `via ${subject.via}`].filter(Boolean).join(" ");
  subject.site = [subject.place, subject.caller].filter(Boolean).join(" ");
  if (subject.body) subject.name += ` in ${subject.body}`;
  // Where room is short, the function says more than a name that all of a runtime's loops share.
  if (isKernel && subject.function && /^(omp |parallel_)/.test(subject.name))
    subject.caption = [subject.function, subject.place];
  const words = [subject.name, subject.full_name, subject.site, ...subject.tags];
  subject.text = words.join(" ").toLowerCase();
}
const nameParts = splitNames(subjects.map((subject) => subject.name));
for (const subject of subjects) {
  subject.parts = nameParts.get(subject.name);
  subject.brief = subject.parts && briefName(subject.parts);
}

/** Why a site has a `~`, or no line. */
export function doubtOf(subject) {
  if (!subject.is_approximate) return null;
  return subject.line == null ? "The exact line is not known." : "~ means near this line; the exact one is not known.";
}

/** 0 for unrelated subjects, and more the more they are the same thing. */
function likeness(a, b) {
  const isSameLine = a.file === b.file && a.line === b.line && (a.line != null || a.function === b.function);
  const hasSite = a.line != null || a.function != null;
  if (a === b) return 4;
  if (a.name === b.name && isSameLine) return 3;
  if (isSameLine && hasSite) return 2;
  // A finding may name a kernel and no site, and a function has a line in only some views.
  return a.name === b.name && (b.kind === "finding" || (a.file === b.file && [a.kind, b.kind].includes("function")))
    ? 1
    : 0;
}

/** The first of `items` whose subject is most like `wanted`, if any is like it. */
export function likest(items, wanted, subjectOf = (item) => subjects[item.subject]) {
  let [best, most] = [null, 0];
  for (const item of items) {
    const score = likeness(subjectOf(item), wanted);
    if (score > most) [best, most] = [item, score];
  }
  return best;
}

export function swatch(hue) {
  return el("i.swatch", { style: { background: `var(--${hue})` } });
}

export function nameCell(subject) {
  return [swatch(subject.hue), croppable(subject.parts ?? subject.name, subject.full_name ?? subject.name)];
}

export function siteCell(subject) {
  const title = [data.files[subject.file]?.path, doubtOf(subject)].filter(Boolean).join("\n");
  return [
    el(subject.is_approximate ? "span.place.doubtful" : "span.place", { title }, subject.place),
    subject.caller && el("span.function", { title: subject.caller }, subject.caller),
  ];
}

/** The columns that say what each of `rows`, which have a `subject`, is. */
export function subjectColumns(rows, title) {
  const of = (row) => subjects[row.subject];
  const letters = (text) => largest(rows, (row) => text(of(row)).length);
  const mean = (text) => rows.reduce((sum, row) => sum + text(of(row)).length, 0) / (rows.length || 1);
  const [place, site, name] = [letters((it) => it.place), letters((it) => it.site), letters((it) => it.name)];
  // The two columns share the room by how much text they hold, so a few long sites do not crowd out the names.
  const [usualSite, usualName] = [mean((it) => it.site), mean((it) => it.name)];
  const siteLetters = Math.min(site, place + 14, 64, Math.max(8, usualName > 32 ? 0.9 * usualSite : 1.5 * usualSite));
  const nameColumn = {
    title,
    isText: true,
    width: 60 + 7 * Math.min(name, 28),
    share: Math.max(1, (usualName + name) / 2),
    value: (row) => of(row).name,
    cell: (row) => nameCell(of(row)),
  };
  return {
    site: {
      title: "Site",
      isText: true,
      hint: "A ~ marks a site that is only near the line",
      width: 32 + 7.6 * siteLetters,
      share: Math.max(1, usualSite),
      value: (row) => of(row).site || null,
      cell: (row) => siteCell(of(row)),
    },
    /** For a tree, whose names come first and should stay near their figures. */
    branch: {
      ...nameColumn,
      width: nameColumn.width + 80,
      share: name > 60 ? nameColumn.share : null,
      widest: 180 + 7 * clamp(name, 28, 60),
      holdsTree: true,
    },
    name: nameColumn,
  };
}
