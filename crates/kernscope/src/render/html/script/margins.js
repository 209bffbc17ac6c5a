// The times that a report shows beside source lines.

import { data } from "./data.js";
import { addMargin } from "./source.js";
import { subjects } from "./subjects.js";

export function addReportMargins() {
  const timed = (clock) => data.sections.filter((it) => it.clock === clock).flatMap((it) => it.rows);
  const [total, always] = [(row) => row.total_ns, () => true];
  addMargin("Processor", data.lines?.rows ?? [], (row) => row.cpu_ns, always);
  addMargin("Asleep", data.lines?.rows ?? [], (row) => row.blocked_ns, always);
  addMargin("Host", timed("host"), total);
  addMargin("Device", timed("device"), total);
  // What a live run's samples did not place has the next launch's line, which did not cause it.
  const isPlaced = (row) => !(data.lines && subjects[row.subject].is_approximate);
  addMargin("GPU idle", data.idle?.rows.filter(isPlaced) ?? [], total, (row) => row.is_estimate);
}
