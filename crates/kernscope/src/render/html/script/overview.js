// The first screen: what to look at first, why the GPU waited, and where the run's time went.

import { data, largest } from "./data.js";
import { el } from "./dom.js";
import { CAUSE_MEANINGS, idleGaps } from "./idle.js";
import { tabLink } from "./shell.js";
import { HUE_OF_CAUSE, likest, nameCell, siteCell, subjects, swatch } from "./subjects.js";
import { duration, estimated, percent } from "./units.js";

const ROWS_RANKED = 5;
/** A part with less of the whole than this is not listed. */
const LEAST_SHARE = 0.005;

/** For each part of the run, its hue and the tab that says more. */
const RUN_PARTS = {
  kernels: ["hue-0", "Kernels"],
  host_code: ["hue-1", "Lines"],
  device_wait: ["hue-2", "Kernels"],
  mpi: ["hue-6", "Kernels"],
  api: ["call", "Kernels"],
  blocked: ["wait", "Lines"],
  core_wait: ["hue-5", "Lines"],
  compiling: ["hue-9", "Lines"],
  garbage_collection: ["hue-3", "Lines"],
};

/** For each rule, the tab with its evidence, and the causes of idle time that it is about. The rest are about kernels. */
const EVIDENCE = {
  idle_behind_host_code: ["Idle", "host_code"],
  allocation_in_loop: ["Idle", "allocation"],
  exposed_communication: ["Idle", "mpi"],
  page_faults: ["Lines"],
  serial_stretch: ["Lines"],
  thread_imbalance: ["Threads"],
  rank_imbalance: ["Ranks"],
};

export const hasOverview = data.overview.parts.length + data.overview.findings.length > 0 || data.idle != null;

function overviewCard(title, ...body) {
  return el("section.card", {}, el("h2", {}, title), body);
}

function stackedBar(parts) {
  const piece = ({ title, ns, hue }) =>
    el("i", { title: `${title}: ${duration(ns)}`, style: { flexGrow: ns, background: `var(--${hue})` } });
  return el("div.stacked", {}, parts.map(piece));
}

function rankedRow(ns, wholeNs, isEstimate, ...cells) {
  return el("tr", {}, el("td", {}, percent(ns, wholeNs)), el("td", {}, estimated(ns, isEstimate === true)), cells);
}

/** The first of `rows`, each a link to its place in a tab. */
function firstRows(tab, rows, ns, wholeNs, isEstimate = (row) => row.is_estimate) {
  const line = (row) => {
    const subject = subjects[row.subject];
    const link = tabLink(tab, (view) => view.select(row), nameCell(subject), siteCell(subject)[0]);
    return rankedRow(ns(row), wholeNs, isEstimate(row), el("td.wide", {}, link));
  };
  const first = rows.filter((row) => ns(row) > 0).sort((a, b) => ns(b) - ns(a));
  return el("table.ranking", {}, first.slice(0, ROWS_RANKED).map(line));
}

function evidenceLink({ rule, subject: index }, titles) {
  const subject = subjects[index];
  const [tab, cause] = EVIDENCE[rule] ?? [];
  // Exposed communication is a collective's kernel, or else idle time in MPI.
  const namesKernel = subjects.some(({ kind, name }) => kind === "kernel" && name === subject.name);
  const rows = cause && !namesKernel && data.idle?.rows.filter((row) => subjects[row.subject].cause === cause);
  if (rows?.length > 0)
    return tabLink(tab, (view) => view.select(likest(rows, subject) ?? rows[0]), "See the idle time");
  const title = [!cause && tab, "Kernels", "Tree"].find((it) => titles.includes(it));
  return title && tabLink(title, (view) => view.follow(subject), `See it in ${title}`);
}

function findingsCard(titles) {
  const { findings } = data.overview;
  const item = (finding) =>
    el(
      "li",
      {},
      el("b", { title: "The most that a fix could save" }, `up to ${duration(finding.gain_ns)}`),
      el("div", {}, el("p", {}, finding.text), el("p.faint", {}, finding.advice)),
      evidenceLink(finding, titles),
    );
  const isNear = findings.some(({ subject }) => subjects[subject].is_approximate);
  const marks = `"Up to" is the most that a fix could save.${isNear ? " A ~ marks a site that is only near the line." : ""}`;
  return overviewCard(
    "What to look at first",
    findings.length > 0
      ? [el("ol.findings", {}, findings.map(item)), el("p.aside", {}, marks)]
      : el("p.faint", {}, "No rule found anything that could save 5% of the run."),
  );
}

function idleCard() {
  const { sentences, busy_ns, idle_ns, exposed_ns, causes, rows, devices } = data.idle;
  const parts = causes.map((it) => ({ ...it, hue: HUE_OF_CAUSE[it.cause] }));
  const cause = ({ cause, title, ns, hue }) => {
    const largestRow = rows.find((row) => subjects[row.subject].cause === cause);
    const link = tabLink("Idle", (view) => view.select(largestRow), swatch(hue), title);
    return rankedRow(ns, idle_ns, false, el("td", {}, link), el("td.meaning", {}, CAUSE_MEANINGS[cause]));
  };
  const longestNs = largest(idleGaps, ([, ns]) => ns);
  const ends = [`busy ${percent(busy_ns, busy_ns + idle_ns)}`, `idle ${percent(idle_ns, busy_ns + idle_ns)}`];
  const listed = parts.filter(({ ns }) => ns > 0 && ns >= 4 * LEAST_SHARE * idle_ns);
  return overviewCard(
    "Why the GPU waited",
    el("p", {}, sentences.join(" "), exposed_ns > 0 && ` For ${duration(exposed_ns / devices)} it only communicated.`),
    el(
      "div",
      {},
      stackedBar([{ title: "busy", ns: busy_ns, hue: "hue-2" }, ...parts]),
      el(
        "p.ends",
        {},
        ends.map((it) => el("span", {}, it)),
      ),
    ),
    el("table.ranking", {}, listed.map(cause)),
    rows.length > 0 && [
      el("h3", {}, devices > 1 ? "The largest parts, summed over the GPUs" : "The largest parts"),
      firstRows("Idle", rows, (row) => row.total_ns, idle_ns),
    ],
    longestNs === 0 &&
      data.timeline?.tracks.some((track) => track.has_lead_in) &&
      el(
        "p",
        {},
        tabLink("Timeline", (view) => view.showGap(), "See the wait for its first work in the timeline"),
      ),
    longestNs > 0 &&
      el(
        "p",
        {},
        tabLink(
          "Timeline",
          (view) => view.showGap(),
          `See the longest gap, of ${duration(longestNs)}, in the timeline`,
        ),
      ),
  );
}

/** Selects the largest row of a part of the run, in the tab that it links to. */
function showLargest(category, view) {
  const calls = data.sections.find(({ title }) => title === "Host calls")?.rows ?? [];
  const asleep = data.lines?.rows.filter((row) => !row.in_kernel).sort((a, b) => b.blocked_ns - a.blocked_ns);
  const rows = {
    kernels: data.sections.find(({ title }) => title === "Host kernels")?.rows,
    host_code: data.lines?.rows.filter((row) => !row.in_kernel),
    blocked: asleep,
    mpi: calls.filter((row) => subjects[row.subject].name.startsWith("MPI_")),
    device_wait: calls,
    api: calls,
  }[category];
  if (rows?.length > 0) view.follow(subjects[rows[0].subject]);
}

function breakdownCard(titles) {
  const parts = data.overview.parts.map((part) => ({ ...part, hue: RUN_PARTS[part.category][0] }));
  const wholeNs = parts.reduce((ns, part) => ns + part.ns, 0);
  const line = ({ category, title, ns, hue, is_estimate }) => {
    const tab = [RUN_PARTS[category][1], "Flame graph"].find((it) => titles.includes(it));
    const name = [swatch(hue), title];
    return rankedRow(
      ns,
      wholeNs,
      is_estimate,
      el("td.wide", {}, tab ? tabLink(tab, (view) => showLargest(category, view), name) : el("div.site", {}, name)),
    );
  };
  const listed = parts.filter(({ ns }) => ns >= LEAST_SHARE * wholeNs);
  return (
    parts.length > 0 &&
    overviewCard("Where the main thread's time went", stackedBar(parts), el("table.ranking", {}, listed.map(line)))
  );
}

function largestCards() {
  const [section] = data.sections;
  const { lines } = data;
  const [cpu, asleep, always] = [(row) => row.cpu_ns, (row) => row.blocked_ns, () => true];
  const sleepsLong = lines?.rows.some((row) => !row.in_kernel && row.blocked_ns > data.run_ns / 10);
  return [
    section?.rows.length > 0 &&
      overviewCard(
        section.title,
        firstRows("Kernels", section.rows, (row) => row.total_ns, section.whole_ns),
      ),
    lines?.cpu_ns > 0 &&
      overviewCard("Busiest lines, estimated from samples", firstRows("Lines", lines.rows, cpu, lines.cpu_ns, always)),
    sleepsLong &&
      overviewCard("Where the main thread slept", firstRows("Lines", lines.rows, asleep, data.run_ns, always)),
  ];
}

/** `titles` are those of the page's tabs. */
export function overviewView(titles) {
  const [first, ...others] = [data.idle && idleCard(), breakdownCard(titles), ...largestCards()].filter(Boolean);
  const columns = [el("div", {}, first), others.length > 0 && el("div", {}, others)];
  const element = el(
    "section.cards.wide.overview",
    { tabindex: 0 },
    findingsCard(titles),
    el("div.columns", {}, columns),
  );
  return { element, isAlone: true, focus: () => element.focus() };
}
