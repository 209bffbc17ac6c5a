// Numbers as the command prints them. What is not known is blank.

const TIME_UNITS = [
  [1, "ns"],
  [1e3, "µs"],
  [1e6, "ms"],
  [1e9, "s"],
];
const GROUPED = new Intl.NumberFormat("en-US");

function timeUnit(ns) {
  return TIME_UNITS.find(([size]) => Math.abs(ns) < 999.5 * size) ?? TIME_UNITS.at(-1);
}

function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

export function duration(ns) {
  if (ns == null) return "";
  const [size, symbol] = timeUnit(ns);
  return `${size === 1 ? ns.toFixed(0) : threeDigits(ns / size)} ${symbol}`;
}

/** A duration, marked if it comes from samples. */
export function estimated(ns, isEstimate = true) {
  return isEstimate && ns != null ? `≈ ${duration(ns)}` : duration(ns);
}

/** A point on an axis, with as many digits as tell it from one that is `step` away. */
export function instant(ns, step) {
  const [size, symbol] = timeUnit(Math.max(ns, step));
  const decimals = Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9));
  return `${(ns / size).toFixed(Math.min(decimals, 9))} ${symbol}`;
}

/** The multiples of a round step, about `wanted` of them, from `low` to `high`. */
export function ticks(low, high, wanted) {
  const rough = Math.max(1, (high - low) / wanted);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.max(0, Math.floor(high / step) - first + 1);
  return Array.from({ length }, (_, at) => [(first + at) * step, instant((first + at) * step, step)]);
}

export function count(number) {
  return number == null ? "" : GROUPED.format(number);
}

export function counted(number, one, many = `${one}s`) {
  return `${count(number)} ${number === 1 ? one : many}`;
}

export function percent(part, whole) {
  return part == null || !whole ? "" : `${((100 * part) / whole).toFixed(1)}%`;
}

/** `format` of the size of a change, after its sign. */
export function signed(change, format) {
  if (change == null) return "";
  return (change > 0 ? "+" : change < 0 ? "−" : "") + format(Math.abs(change));
}

export function bytes(size) {
  if (size == null) return "";
  if (size < 1024) return `${size} B`;
  const power = Math.floor(Math.log2(size) / 10);
  return `${threeDigits(size / 1024 ** power)} ${"KMGTPE"[power - 1]}iB`;
}

/** Rates are in powers of ten. */
function perSecond(amount, unit, digits) {
  if (amount == null) return "";
  const power = [0, 1, 2, 3, 4].find((it) => amount < 999.5 * 1000 ** it) ?? 5;
  return `${digits(amount / 1000 ** power)} ${" kMGTP"[power].trim()}${unit}`;
}

export function byteRate(amount) {
  return perSecond(amount, "B/s", threeDigits);
}

export function flopRate(amount, digits = threeDigits) {
  return perSecond(amount, "FLOP/s", digits);
}
