// What is under the pointer.

import { clamp, el, replace } from "./dom.js";
import { pairList } from "./inspector.js";
import { nameCell, siteCell } from "./subjects.js";

const tooltip = el("div.tooltip", { role: "tooltip" });

export function showTooltip(event, subject, pairs) {
  const title = el("h2", {}, nameCell(subject));
  replace(tooltip, title, subject.site && el("p.site", {}, siteCell(subject)), pairList(pairs));
  document.body.append(tooltip);
  const { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = event.clientY + 24 + offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - offsetWidth - 8)}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? 18 : -offsetHeight - 10)}px`;
}

export function hideTooltip() {
  tooltip.remove();
}

addEventListener("keydown", hideTooltip);
