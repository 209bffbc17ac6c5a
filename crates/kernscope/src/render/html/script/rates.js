// The rates of what has any, for every view that shows them.

import { data } from "./data.js";
import { subjects } from "./subjects.js";
import { byteRate, count, flopRate, percent } from "./units.js";

/** The kernels and regions. A copy does not compute. */
export const ratedWork = data.rates.rows.filter((row) => subjects[row.subject].kind !== "copy");

const ratesBySubject = new Map(data.rates.rows.toReversed().map((row) => [row.subject, row]));

export function ratesOf(subject) {
  return ratesBySubject.get(subject);
}

export function intensity(flopsPerByte) {
  return flopsPerByte == null ? "" : String(Number(flopsPerByte.toPrecision(3)));
}

/** What the details say of a row's rates. */
export function ratePairs(row) {
  if (!row) return [];
  const withShares = (rate, shares) => {
    const known = Object.entries(shares).filter(([, share]) => share != null);
    const words = known.map(([whole, share]) => `${percent(share, 1)} of ${whole}`);
    return rate && (words.length > 0 ? `${rate} (${words.join(", ")})` : rate);
  };
  const best = [byteRate(row.best_bytes_per_s), flopRate(row.best_flops_per_s)].filter(Boolean);
  return [
    ["Bandwidth", withShares(byteRate(row.bytes_per_s), { peak: row.bandwidth_share })],
    ["Compute", withShares(flopRate(row.flops_per_s), { FP64: row.fp64_share, FP32: row.fp32_share })],
    ["Best call", row.calls > 1 && best.join(", ")],
    ["FLOP per byte", intensity(row.flops_per_byte)],
    ["Rates are of", row.all_calls > row.calls && `${count(row.calls)} of its ${count(row.all_calls)} calls`],
  ];
}
