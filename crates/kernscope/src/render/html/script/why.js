// What changed along with the times: launches, code and the environment. It claims no cause.

import { data } from "./data.js";
import { el, onKeys, sentence } from "./dom.js";
import { Diff } from "./hunks.js";
import { shiftBadge } from "./shifts.js";
import { nameCell, siteCell, subjects } from "./subjects.js";
import { count, duration } from "./units.js";

function reasonCard({ kernel, differences, code, diff }) {
  const line = data.kernels[kernel];
  const { before_ns, after_ns, growth } = line.time;
  const subject = subjects[line.subject];
  const chip = (figure, words) => el("span.chip", {}, figure, el("b", {}, words));
  const view = diff && new Diff(data.sides);
  view?.show(diff);
  const card = el(
    "section.card.reason",
    {},
    el(
      "h2",
      {},
      nameCell(subject),
      el("span.site", {}, siteCell(subject)),
      shiftBadge(line.time, [growth, line.verdict].filter(Boolean).join(" ")),
    ),
    el(
      "div.chips",
      {},
      chip("time", `${duration(before_ns)} → ${duration(after_ns)}`),
      line.calls.includes("→") && chip("launches", line.calls),
      differences.map(({ figure, before, after }) => chip(figure, `${before} → ${after}`)),
    ),
    line.was && el("p", {}, "It was ", el("code", {}, line.was), "."),
    el(
      "p",
      {},
      sentence(code),
      diff?.notes.map((note) => ` ${note[0].toUpperCase()}${note.slice(1)}.`),
    ),
    view?.scroller,
  );
  if (view) onKeys(card, { n: () => view.jump(1), p: () => view.jump(-1) });
  return card;
}

function environmentCard({ machine, packages, unread, same, unknown }) {
  const changes = [...machine, ...packages, ...unread].sort((a, b) => b.gpu_stack - a.gpu_stack);
  const value = (text) => el("td", {}, text == null ? el("span.faint", {}, "none") : el("code", {}, text));
  const remark = ({ kind, note }) => [kind !== "changed" && kind.replace("_", " "), note].filter(Boolean).join(": ");
  const row = (it) =>
    el("tr", {}, el("td", {}, it.name), value(it.before), value(it.after), el("td.faint", {}, remark(it)));
  const head = el(
    "tr",
    {},
    ["Name", "Before", "After", ""].map((title) => el("th", {}, title)),
  );
  return el(
    "section.card",
    {},
    el("h2", {}, changes.length > 0 ? "The environment differs" : "The environment"),
    changes.length > 0
      ? el("table", {}, head, changes.map(row))
      : el("p", {}, "No package, compiler, driver or variable that both profiles record differs."),
    el(
      "p.faint",
      {},
      `${count(same)} are the same.`,
      unknown.length > 0 && ` Not compared, as a side does not say: ${unknown.join(", ")}.`,
    ),
  );
}

export function whyView() {
  const { passed, reasons, environment, bisect } = data;
  const element = el(
    "section.cards.wide",
    { tabindex: 0 },
    passed && el("section.card", {}, el("p.faster", {}, passed)),
    reasons.map(reasonCard),
    environment && environmentCard(environment),
    bisect &&
      el(
        "section.card",
        {},
        el("h2", {}, "To find out whether a version is the cause, and which"),
        el("p.command", {}, el("code", {}, bisect)),
      ),
  );
  return { element, isAlone: true, focus: () => element.focus() };
}
