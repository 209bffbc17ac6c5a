// The source lines around a site, lightly coloured.

import { data, largest } from "./data.js";
import { el } from "./dom.js";
import { subjects } from "./subjects.js";
import { estimated } from "./units.js";

/** The last takes every other file. What spans lines is left plain. */
const LANGUAGES = [
  {
    files: /\.(pyx?|jl)$/i,
    comment: /#.*/,
    directive: /@[\w.]+/,
    keywords:
      "and as begin class def do elif else elseif end for from function if import in not or return using while with",
  },
  {
    files: /\.(f\w*|cuf)$/i,
    comment: /!(?!\$).*/,
    directive: /!\$.*/,
    keywords: "call contains do else end function if implicit integer module program real subroutine then use",
  },
  {
    files: /\.rs$/,
    comment: /\/\/.*/,
    directive: /#!?\[.*\]/,
    keywords: "as const else enum fn for if impl in let loop match move mut pub return self struct unsafe use while",
  },
  {
    files: /$/,
    comment: /\/\/.*|\/\*.*?\*\//,
    directive: /^\s*#.*/,
    keywords: `auto bool break case char class const constexpr continue do double else enum float for if inline int long
      namespace return size_t static struct switch template typedef typename unsigned using void while`,
  },
];

function tokenPattern(path) {
  const { comment, directive, keywords } = LANGUAGES.find(({ files }) => files.test(path));
  const keyword = `\\b(?:${keywords.split(/\s+/).join("|")})\\b`;
  const sorts = [comment, directive, /"(?:\\.|[^"\\])*"/, /\b\d[\w.]*/].map((it) => it.source);
  return new RegExp(`${[...sorts, keyword].map((it) => `(${it})`).join("|")}|\\w+|.`, "gsu");
}

function coloured(line, pattern) {
  return Array.from(line.matchAll(pattern), ([token, ...groups]) => {
    const sort = "ctqnk"[groups.findIndex(Boolean)];
    return sort ? el(`span.${sort}`, {}, token) : token;
  });
}

/** The columns beside the line numbers. Each has times by file and line. */
const margins = [];
const MOST_MARGINS = 4;

/** Gives each line the sum of `ns(row)` over the `rows` whose subjects are at it. */
export function addMargin(title, rows, ns, isEstimate = () => false) {
  const files = new Map();
  let allNs = 0;
  for (const row of rows.filter((it) => ns(it) > 0)) {
    const { file, line, is_former } = subjects[row.subject];
    allNs += ns(row);
    if (line == null || is_former) continue;
    if (!files.has(file)) files.set(file, new Map());
    const known = files.get(file).get(line);
    files.get(file).set(line, { ns: (known?.ns ?? 0) + ns(row), isEstimate: known?.isEstimate || isEstimate(row) });
  }
  margins.push({ title, files, allNs, subjects: new Set(rows.map((row) => subjects[row.subject])) });
}

/** The margins that have a time worth the room on these lines, and the one that has `subject`'s own. */
function marginsFor(subject, numbers) {
  const mostNs = ({ files }) => largest(numbers, (number) => files.get(subject.file)?.get(number)?.ns);
  const leastNs = largest(margins, mostNs) / 50;
  const worth = (margin) => (margin.subjects.has(subject) && mostNs(margin) > 0 ? Number.MAX_VALUE : mostNs(margin));
  const worthiest = margins.filter((margin) => worth(margin) > leastNs).sort((a, b) => worth(b) - worth(a));
  return margins.filter((margin) => worthiest.slice(0, MOST_MARGINS).includes(margin));
}

/** The more of the column's time a line has, the warmer its cell. */
function marginCell(time, allNs) {
  const warmth = time && `color-mix(in srgb, var(--hot) ${8 + (50 * time.ns) / allNs}%, transparent)`;
  return el("span.margin", { style: { background: warmth ?? "" } }, time && estimated(time.ns, time.isEstimate));
}

/** The lines around `subject`'s own, or null if the page has none. */
export function sourceOf(subject) {
  const file = data.files[subject.file];
  const lines = file?.excerpt?.lines;
  if (subject.is_former) return null;
  const name = el("span", { title: file?.path }, file?.name);
  if (file?.refusal) {
    return { element: el("div.pane.source", {}, el("h3", {}, name, el("em", {}, file.refusal))), reveal: () => {} };
  }
  if (lines?.[subject.line] == null) return null;
  const isEdited = file.excerpt.is_newer;
  const pattern = tokenPattern(file.path);
  const numbers = Array.from({ length: 21 }, (_, at) => subject.line - 6 + at).filter((it) => it in lines);
  const shown = isEdited ? [] : marginsFor(subject, numbers);
  const row = (number) =>
    el(
      number === subject.line && !isEdited ? "div.marked" : "div",
      {},
      shown.map((margin) => marginCell(margin.files.get(subject.file).get(number), margin.allNs)),
      el("b", {}, number),
      el("code", {}, coloured(lines[number], pattern)),
    );
  const listing = el(
    "div.listing",
    { tabindex: 0, role: "group", "aria-label": "Source" },
    el("div", {}, numbers.map(row)),
  );
  const doubt = isEdited
    ? "Newer than the program or its profile, so the lines may have moved"
    : subject.is_approximate && "Near this line";
  const reveal = () => {
    listing.scrollTop = listing.firstChild.children[numbers.indexOf(subject.line)].offsetTop - 57;
  };
  const headings = shown.map((margin) => el("span.margin", {}, margin.title));
  const title = el(shown.length > 0 ? "h3.margined" : "h3", {}, headings, name, doubt && el("em", {}, doubt));
  const style = { flexBasis: `${72 * shown.length}px` };
  return { element: el("div.pane.source", { style }, title, listing), reveal };
}
