// What every page has: a header, tabs, a search box and a list of keys.

import { data, matcher } from "./data.js";
import { el, icon, onKeys, replace, svg } from "./dom.js";
import { toggleTheme } from "./theme.js";
import { counted } from "./units.js";

const KEYS = [
  ["1 … 9", "Go to a tab"],
  ["/", "Search; Enter goes to the results, and Esc clears"],
  ["↑ ↓ ← →", "Move in a table or a chart; fold and unfold a tree"],
  ["Enter", "Zoom to the selection, or sort by the heading in focus"],
  ["+ − 0", "Zoom in, out, and all the way out; or Ctrl and the wheel"],
  ["a d", "Pan; or drag"],
  ["n p", "Next and previous match in a timeline, or change in a diff"],
  ["i", "Show or hide the details"],
  ["t", "Light or dark"],
  ["?", "This list"],
];

function banner({ title, summary, figures }) {
  const bar = (y, width, hue) => svg("rect", { x: 0, y, width, height: 7, rx: 2, class: hue });
  const bars = [bar(0, 28, "first"), bar(10, 19, "second"), bar(20, 10, "third")];
  const figure = ({ label, value, note }) =>
    el(
      "div",
      {},
      el("dt", {}, label),
      el(
        "dd",
        { class: ["slower", "faster"].includes(note) ? note : null },
        value,
        note !== "" && el("small", {}, note),
      ),
    );
  return el(
    "header",
    {},
    svg("svg", { class: "logo", viewBox: "0 0 28 27", role: "img", "aria-label": "kernscope" }, bars),
    el("div.titles", {}, el("h1", { title }, title), el("p", { title: summary }, summary)),
    el("dl.figures", {}, figures.map(figure)),
  );
}

function warningList(warnings) {
  if (warnings.length === 0) return null;
  const items = warnings.map((warning) => el("li", {}, warning));
  const title = el("b", {}, counted(warnings.length, "warning"));
  return el("details.warnings", {}, el("summary", {}, title, el("span", {}, warnings[0])), el("ul", {}, items));
}

function keyList() {
  const rows = KEYS.map(([keys, meaning]) => [
    el(
      "dt",
      {},
      keys.split(" ").map((key) => (key === "…" ? key : el("kbd", {}, key))),
    ),
    el("dd", {}, meaning),
  ]);
  const close = el("button.plain", { onclick: () => dialog.close() }, "Close");
  const dialog = el("dialog", { "aria-label": "Keys" }, el("h2", {}, "Keys"), el("dl", {}, rows), close);
  return dialog;
}

/**
 * Draws the page. A tab has a `title` and a `make`, which is called when it is first opened and
 * returns a view: an `element`, and perhaps `search(matches)`, `focus()`, `enter()` and `isAlone`.
 * `details` stays below every view but those that are alone.
 */
export function start(tabs, details) {
  const views = new Map();
  const panel = el("main", { role: "tabpanel" });
  const help = keyList();
  let current = 0;
  const view = () => views.get(current);
  const slug = (tab) => `#${tab.title.toLowerCase().replaceAll(" ", "-")}`;
  const search = () => view().search?.(matcher(box.value));
  const box = el("input", { type: "search", placeholder: "Search", "aria-label": "Search", oninput: search });
  const open = (at) => {
    current = (at + tabs.length) % tabs.length;
    if (!views.has(current)) {
      views.set(current, tabs[current].make());
      panel.append(view().element);
    }
    for (const [other, { element }] of views) element.hidden = other !== current;
    for (const [other, button] of buttons.entries()) {
      button.setAttribute("aria-selected", other === current);
      button.tabIndex = other === current ? 0 : -1;
    }
    panel.setAttribute("aria-label", tabs[current].title);
    details?.classList.toggle("away", view().isAlone === true);
    box.disabled = !view().search;
    view().enter?.();
    search();
  };
  const go = (at, focus = () => view().focus?.()) => {
    open(at);
    // A page in a notebook's frame has no address of its own.
    if (location.protocol !== "about:") history.replaceState(null, "", slug(tabs[current]));
    focus();
  };
  const follow = () => {
    open(Math.max(0, tabs.map(slug).indexOf(location.hash)));
    view().focus?.();
  };
  const buttons = tabs.map((tab, at) => el("button", { role: "tab", onclick: () => go(at) }, tab.title));
  const list = el("div.tabs", { role: "tablist" }, buttons);
  const tool = (label, action, path) =>
    el("button.tool", { title: label, "aria-label": label, onclick: action }, icon(path));
  const tools = [
    el("label.search", {}, icon("M11 11l3.5 3.5M12 7A5 5 0 1 1 2 7a5 5 0 0 1 10 0"), box, el("kbd", {}, "/")),
    tool("Light or dark", toggleTheme, "M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7z"),
    tool("Keys", () => help.showModal(), "M5.5 5.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.9M8 12.5v.2"),
  ];
  const step = (by) => go(current + by, () => buttons[current].focus());
  onKeys(list, { ArrowLeft: () => step(-1), ArrowRight: () => step(1) });
  onKeys(box, {
    Enter: () => view().focus?.(),
    ArrowDown: () => view().focus?.(),
    Escape: () => {
      box.value = "";
      search();
      view().focus?.();
    },
  });
  onKeys(document, {
    ...Object.fromEntries(tabs.map((_, at) => [at + 1, () => go(at)])),
    "/": () => box.select(),
    "?": () => help.showModal(),
    t: toggleTheme,
    i: () => details?.classList.toggle("closed"),
  });
  document.title = `${data.header.title} · kernscope`;
  const top = [banner(data.header), warningList(data.header.warnings), el("nav", {}, list, tools)];
  replace(document.body, top, panel, details, help);
  addEventListener("hashchange", follow);
  follow();
}

/** A view's element: a row of controls and a remark, above its body. */
export function framed(controls, remark, body) {
  return el("section.view", {}, el("div.toolbar", {}, controls, el("p.remark", {}, remark)), body);
}
