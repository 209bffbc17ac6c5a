// What the reader has chosen, kept in the address as `#tab?q=word&kernels.sort=Total`.

import { choice } from "./dom.js";

/** Browsers refuse to rewrite the address much more often. */
const SAVE_EVERY_MS = 350;
/** A page in a notebook's frame has no address of its own. */
const HAS_ADDRESS = location.protocol !== "about:";

class Address {
  /** The tab that is open. */
  tab = "";
  #values;
  #timer = null;
  #savedAt = -Infinity;

  constructor() {
    this.read();
  }

  read() {
    const [tab, query] = location.hash.slice(1).split("?");
    clearTimeout(this.#timer);
    [this.tab, this.#values, this.#timer] = [tab, new URLSearchParams(query), null];
  }

  get(key) {
    return this.#values.get(key);
  }

  /** Null and the empty string take the key out. */
  set(key, value) {
    const text = String(value ?? "");
    if (text === (this.get(key) ?? "")) return;
    if (text === "") this.#values.delete(key);
    else this.#values.set(key, text);
    this.#timer ??= setTimeout(() => this.#save(), this.#savedAt + SAVE_EVERY_MS - performance.now());
  }

  /** All that it holds of one tab, for comparing. */
  stateOf(tab) {
    return String([...this.#values].filter(([key]) => key.startsWith(`${tab}.`)).sort());
  }

  /** Starts a new entry of the history, so that Back returns to the present tab. */
  moveTo(tab) {
    if (tab === this.tab) return;
    this.#save();
    this.tab = tab;
    if (HAS_ADDRESS) history.pushState("own", "", this.#text());
  }

  #text() {
    return [`#${this.tab}`, String(this.#values)].filter(Boolean).join("?");
  }

  #save() {
    clearTimeout(this.#timer);
    [this.#timer, this.#savedAt] = [null, performance.now()];
    if (HAS_ADDRESS) history.replaceState("own", "", this.#text());
  }
}

export const address = new Address();

/** Keeps a value of the open tab's. */
export function remember(key, value) {
  address.set(`${address.tab}.${key}`, value);
}

export function recall(key) {
  return address.get(`${address.tab}.${key}`);
}

/** The numbers that were remembered as a list joined by `_`. None if the address has anything else there. */
export function recallNumbers(key) {
  const numbers = recall(key)?.split("_").map(Number) ?? [];
  return numbers.every(Number.isFinite) ? numbers : [];
}

/** A choice that the address keeps. It calls `onChoose` at once. */
export function keptChoice(label, options, onChoose) {
  const key = label.toLowerCase();
  const element = choice(label, options, (option) => {
    remember(key, option === options[0] ? null : option.title);
    onChoose(option);
  });
  const choose = (option) => element.children[options.indexOf(option)].click();
  choose(options.find((option) => option.title === recall(key)) ?? options[0]);
  return { element, choose };
}
