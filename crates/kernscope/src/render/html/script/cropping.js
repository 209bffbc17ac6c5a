// Crops long names where they are the same as others, and not where they differ.

import { el } from "./dom.js";

/** Shorter names are never split. */
const LONG_NAME = 32;
/** So many letters stay at the start of a name, and a shorter run is not worth cropping. */
const KEPT_LETTERS = 12;

function wordsOf(name) {
  return name.match(/[\p{L}\p{N}]+[^\p{L}\p{N}]*|[^\p{L}\p{N}]+/gu);
}

/** A name as runs of text, each `isKey` if it holds words at which the name parts from others in `tree`. */
function partsOf(name, tree) {
  const parts = [];
  let [branch, letters] = [tree, 0];
  for (const word of wordsOf(name)) {
    const isKey = letters < KEPT_LETTERS || branch.size > 1;
    const last = parts.at(-1);
    if (last && isKey && !last.isKey && last.text.length < KEPT_LETTERS / 2) last.isKey = true;
    if (last?.isKey === isKey) last.text += word;
    else parts.push({ text: word, isKey });
    [branch, letters] = [branch.get(word), letters + word.length];
  }
  return parts;
}

/** The parts of each long name that shares a run of text with another before they differ. */
export function splitNames(names) {
  const long = [...new Set(names)].filter((name) => name.length > LONG_NAME);
  const tree = new Map();
  for (const name of long) {
    let branch = tree;
    for (const word of [...wordsOf(name), ""]) {
      if (!branch.has(word)) branch.set(word, new Map());
      branch = branch.get(word);
    }
  }
  const split = long.map((name) => [name, partsOf(name, tree)]);
  return new Map(split.filter(([, parts]) => parts.slice(0, -1).some((part) => !part.isKey)));
}

/** For a canvas, which crops only at the end. */
export function briefName(parts) {
  return parts.map(({ text, isKey }, at) => (isKey || at === parts.length - 1 ? text : "…")).join("");
}

/** An element for a name, or for its parts. Where it lacks room, the key parts give way last. */
export function croppable(name, title) {
  if (!Array.isArray(name)) return el("span.name", { title }, name);
  const part = ({ text, isKey }) => el(isKey || text.length < 4 ? "span.key" : "span", {}, text);
  return el("span.name.parted", { title }, name.map(part));
}
