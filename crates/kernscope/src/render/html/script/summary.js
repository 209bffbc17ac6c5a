// The command's own report, as cards.

import { data } from "./data.js";
import { el, sentence } from "./dom.js";

function cardTable([headings, ...rows]) {
  const line = (tag) => (cells) =>
    el(
      "tr",
      {},
      cells.map((text) => el(tag, {}, text)),
    );
  return el("table", {}, line("th")(headings), rows.map(line("td")));
}

function cardPart({ heading, sentence: words, item, table, code }) {
  if (heading != null) return el("h2", {}, el("span", {}, heading));
  if (table) return cardTable(table);
  if (code) return el("pre.command", {}, el("code", {}, code.join("\n")));
  return el(item == null ? "p" : "p.item", {}, sentence(item ?? words));
}

export function summaryView() {
  const cards = data.cards.map((parts) => el("section.card", {}, parts.map(cardPart)));
  const element = el("section.cards.wide", { tabindex: 0 }, cards);
  return { element, isAlone: true, focus: () => element.focus() };
}
