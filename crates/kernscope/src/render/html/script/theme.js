// Light and dark. The system's choice holds until the reader makes one.

import { address } from "./address.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const paints = new Map();

/** Applies the address's theme, or else the system's. */
export function restoreTheme() {
  const chosen = address.get("theme");
  document.documentElement.dataset.theme = (chosen ? chosen === "dark" : systemIsDark.matches) ? "dark" : "light";
  paints.clear();
  dispatchEvent(new Event("themechange"));
}

export function toggleTheme() {
  address.set("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  restoreTheme();
}

/** The value of a variable of theme.css, for a canvas. */
export function paint(name) {
  if (!paints.has(name)) {
    paints.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
  }
  return paints.get(name);
}

restoreTheme();
systemIsDark.addEventListener("change", restoreTheme);
