// Light and dark. The system's choice holds until the reader makes one.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const paints = new Map();

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  paints.clear();
  dispatchEvent(new Event("themechange"));
}

export function toggleTheme() {
  setTheme(document.documentElement.dataset.theme !== "dark");
}

/** The value of a variable of theme.css, for a canvas. */
export function paint(name) {
  if (!paints.has(name)) {
    paints.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
  }
  return paints.get(name);
}

setTheme(systemIsDark.matches);
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
