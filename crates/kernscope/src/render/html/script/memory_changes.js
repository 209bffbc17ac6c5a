// Whose part of each space's peak grew or shrank.

import { data } from "./data.js";
import { inspect } from "./inspector.js";
import { listView } from "./listing.js";
import { subjectColumns, subjects } from "./subjects.js";
import { figureColumn } from "./table.js";
import { bytes, signed } from "./units.js";

export function memoryChangeView() {
  const change = (row) => row.bytes[1] - row.bytes[0];
  const withSign = (size) => signed(size, bytes);
  const list = ({ title, peaks, rows }) => ({
    title,
    rows,
    remark: `What each line held at the peak, which went from ${bytes(peaks[0])} to ${bytes(peaks[1])}.`,
    columns: () => {
      const { site, name } = subjectColumns(rows, "Name");
      const sides = ["Before", "After"].map((side, at) => figureColumn(side, (row) => row.bytes[at], bytes));
      return [figureColumn("Change", change, withSign, { width: 108 }), ...sides, site, name];
    },
    inspect: (row) =>
      inspect(subjects[row.subject], [
        ["Change", withSign(change(row))],
        ["Before", bytes(row.bytes[0])],
        ["After", bytes(row.bytes[1])],
      ]),
  });
  return listView("Memory", data.memory.map(list));
}
