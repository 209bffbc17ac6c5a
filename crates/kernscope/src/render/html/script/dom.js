// Makes elements. Children that are strings become text nodes, so nothing is ever read as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null) node.setAttribute(name, value);
  }
  return replace(node, children);
}

/** `tag` may carry classes, as in `div.row.wide`. */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, attributes, children);
}

export function svg(name, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

/** Gives `node` these children. Lists are flattened, and null and false are left out. */
export function replace(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

/** What stands between backticks is code. */
export function sentence(words) {
  const parts = words.split("`");
  return parts.length % 2 === 0 ? words : parts.map((part, at) => (at % 2 ? el("code", {}, part) : part));
}

export function icon(path) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: path }));
}

/** One of several choices, each with a `title` and perhaps a `count`. The first is chosen. */
export function choice(label, options, onChoose) {
  const choose = (chosen) => {
    for (const [at, button] of buttons.entries()) button.setAttribute("aria-pressed", at === chosen);
    onChoose(options[chosen]);
  };
  const buttons = options.map((option, at) =>
    el(
      "button",
      { "aria-pressed": String(at === 0), onclick: () => choose(at) },
      option.title,
      option.count != null && el("span.count", {}, option.count),
    ),
  );
  return el("div.choice", { role: "group", "aria-label": label }, buttons);
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** Runs the action for the key that was pressed, if there is one. Shortcuts stay the browser's. */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const isTyping = event.target.tagName === "INPUT" && event.key.length === 1;
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented;
    if (isTyping || isTaken || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
