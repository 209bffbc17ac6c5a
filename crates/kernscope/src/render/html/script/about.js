// The run, the machine, and the source files that the page quotes.

import { data } from "./data.js";
import { el } from "./dom.js";
import { pairList } from "./inspector.js";

export function aboutView() {
  const card = (title, body) => el("section.card", {}, el("h2", {}, title), body);
  const list = (title, lines) =>
    lines.length > 0 &&
    card(
      title,
      el(
        "ul",
        {},
        lines.map((line) => el("li", {}, line)),
      ),
    );
  const quoted = data.files.filter((file) => file.excerpt).map((file) => el("code", {}, file.path));
  const element = el(
    "section.cards",
    { tabindex: 0 },
    list("Notes", data.notes),
    data.facts.map(({ title, pairs }) => card(title, pairList(pairs))),
    list("Source files quoted in this page", quoted),
  );
  return { element, isAlone: true, focus: () => element.focus() };
}
