// What every page has: a header, tabs, a search box and a list of keys.

import { address } from "./address.js";
import { data, matcher } from "./data.js";
import { el, icon, onKeys, replace, svg } from "./dom.js";
import { keyList, passKeysOn } from "./keys.js";
import { restoreTheme, toggleTheme } from "./theme.js";
import { counted } from "./units.js";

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

function slugOf(title) {
  return title.toLowerCase().replaceAll(" ", "-");
}

/** Opens the tab with a title, and returns its view. `start` sets it. */
let visitTab;

/** A link to a tab. It clears the search, and `arrive(view)` may then select something. */
export function tabLink(title, arrive, ...children) {
  const onclick = (event) => {
    event.preventDefault();
    const view = visitTab(title);
    arrive?.(view);
  };
  return el("a", { href: `#${slugOf(title)}`, onclick }, children);
}

/**
 * Draws the page. A tab has a `title` and a `make`, which is called when it is first opened and
 * returns a view: an `element`, and perhaps `isAlone` and these:
 * - `enter()` and `focus()`;
 * - `search(matches)`, and `goToResult()` if a search does not select by itself;
 * - `subject()` for what is selected, and `follow(subject)` to select the like of another tab's.
 * `details` stays below every view but those that are alone.
 */
export function start(tabs, details) {
  const views = new Map();
  const panel = el("main", { role: "tabpanel" });
  const help = keyList();
  const slugs = tabs.map((tab) => slugOf(tab.title));
  let current = 0;
  // What the reader last selected, and what the open view had selected when they came to it.
  let [carried, onArrival] = [];
  const view = () => views.get(current);
  const focusView = () => view().focus?.();
  const search = () => {
    address.set("q", box.value);
    view().search?.(matcher(box.value));
  };
  const box = el("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    autocomplete: "off",
    oninput: search,
  });
  const open = (at, wanted) => {
    current = at;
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
    if (wanted) view().follow?.(wanted);
    onArrival = view().subject?.();
  };
  const go = (at, focus = focusView) => {
    const selected = view().subject?.();
    if (selected && (selected !== onArrival || !carried)) carried = selected;
    address.moveTo(slugs[at]);
    open(at, at !== current && carried);
    focus();
  };
  const followAddress = () => {
    const at = Math.max(0, slugs.indexOf(address.tab));
    [address.tab, box.value, carried] = [slugs[at], address.get("q") ?? "", null];
    open(at);
    focusView();
  };
  visitTab = (title) => {
    address.moveTo(slugOf(title));
    address.set("q", null);
    followAddress();
    return view();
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
  const step = (by) => go((current + by + tabs.length) % tabs.length, () => buttons[current].focus());
  const goToResult = () => {
    view().goToResult?.();
    focusView();
  };
  onKeys(list, { ArrowLeft: () => step(-1), ArrowRight: () => step(1) });
  onKeys(box, {
    Enter: goToResult,
    ArrowDown: goToResult,
    Escape: () => {
      box.value = "";
      search();
      focusView();
    },
  });
  onKeys(document, {
    ...Object.fromEntries(tabs.map((_, at) => [at + 1, () => go(at)])),
    "/": () => box.select(),
    "?": () => help.showModal(),
    t: toggleTheme,
    i: () => details?.classList.toggle("closed"),
  });
  passKeysOn(focusView);
  document.title = `${data.header.title} · kernscope`;
  const top = [banner(data.header), warningList(data.header.warnings), el("nav", {}, list, tools)];
  replace(document.body, top, panel, details, help);
  addEventListener("popstate", (event) => {
    const [states, theme] = [slugs.map((slug) => address.stateOf(slug)), address.get("theme")];
    address.read();
    // The theme is the reader's, and no step that Back should undo.
    if (event.state) address.set("theme", theme);
    restoreTheme();
    for (const [at, { element }] of views) {
      if (address.stateOf(slugs[at]) === states[at]) continue;
      element.remove();
      views.delete(at);
    }
    followAddress();
  });
  followAddress();
}

/** A view's element: a row of controls and a remark, above its body. */
export function framed(controls, remark, body) {
  return el("section.view", {}, el("div.toolbar", {}, controls, el("p.remark", {}, remark)), body);
}
