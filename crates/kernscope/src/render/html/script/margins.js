// The times that a report shows beside source lines.

import { data } from "./data.js";
import { addMargin } from "./source.js";

export function addReportMargins() {
  const timed = (clock) => data.sections.filter((it) => it.clock === clock).flatMap((it) => it.rows);
  const [total, always] = [(row) => row.total_ns, () => true];
  addMargin("Processor", data.lines?.rows ?? [], (row) => row.cpu_ns, always);
  addMargin("Asleep", data.lines?.rows ?? [], (row) => row.blocked_ns, always);
  addMargin("Host", timed("host"), total);
  addMargin("Device", timed("device"), total);
  addMargin("GPU idle", data.idle?.rows ?? [], total, (row) => row.is_estimate);
}
