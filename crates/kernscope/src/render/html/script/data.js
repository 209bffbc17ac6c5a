// The figures that the command wrote into the page.

export const data = JSON.parse(document.getElementById("data").textContent);

/** Gives each of `list`, whose `parent` is an earlier index, its `children`. Returns the roots. */
export function link(list) {
  const roots = [];
  for (const item of list) {
    item.children = [];
    (item.parent == null ? roots : list[item.parent].children).push(item);
  }
  return roots;
}

export function largest(list, value) {
  return list.reduce((most, item) => Math.max(most, value(item) ?? 0), 0);
}

/** Tests lower-case text for all the words of a search; null if there are none. */
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return words.length === 0 ? null : (text) => words.every((word) => text.includes(word));
}
