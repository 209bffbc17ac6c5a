// The list of keys, and how they reach the open view.

import { el } from "./dom.js";

const KEYS = [
  ["1 … 9", "Go to a tab"],
  ["/", "Search; Enter goes to the results, and Esc clears"],
  ["↑ ↓ ← →", "Move in a table or a chart; fold and unfold a tree"],
  ["Home End", "The first and the last"],
  ["Enter", "Zoom to the selection, or sort by the heading in focus"],
  ["+ − 0", "Zoom in on the selection, out, and all the way out; or Ctrl and the wheel"],
  ["a d", "Pan; or drag"],
  ["n p", "Next and previous match in a chart, gap by length, or change in a diff"],
  ["i", "Show or hide the details"],
  ["t", "Light or dark"],
  ["?", "This list"],
];
const MARKS = [
  ["~", "The site is approximate: the line is only near, or is not known"],
  ["≈", "The figure is an estimate"],
];

export function keyList() {
  const rows = KEYS.map(([keys, meaning]) => [
    el(
      "dt",
      {},
      keys.split(" ").map((key) => (key === "…" ? key : el("kbd", {}, key))),
    ),
    el("dd", {}, meaning),
  ]);
  const marks = MARKS.map(([mark, meaning]) => [el("dt", {}, mark), el("dd", {}, meaning)]);
  const close = el("button.plain", { onclick: () => dialog.close() }, "Close");
  const dialog = el(
    "dialog",
    { "aria-label": "Keys" },
    el("h2", {}, "Keys"),
    el("dl", {}, rows),
    el("h2", {}, "Marks"),
    el("dl", {}, marks),
    close,
  );
  return dialog;
}

/** Passes keys on to the view that `focusView` focuses, when the focus is on something with no use for them. */
export function passKeysOn(focusView) {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented;
    const isMove = /^(Arrow|Page|Home|End)/.test(key) && target.matches("body, button, a, summary");
    if (isTaken || !event.isTrusted || target.closest("input, dialog") || !(isMove || /^\S$/.test(key))) return;
    focusView();
    const isUnused =
      document.activeElement === target || document.activeElement.dispatchEvent(new KeyboardEvent("keydown", event));
    if (!isUnused) event.preventDefault();
  });
  // Enter, too, is for the view after a click with the mouse.
  document.addEventListener("click", ({ detail, target }) => {
    if (detail > 0 && target.closest("button") && !document.querySelector("dialog[open]")) focusView();
  });
}
