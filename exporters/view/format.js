// Numbers for people, as in the text report.

/** @param {number} value */
const threeDigits = (value) => String(Number(value.toPrecision(3)));

/** @param {number} seconds */
export function formatTime(seconds) {
  if (seconds >= 999 * 3600) return `${Math.round(seconds / 3600)} h`;
  if (seconds >= 7200) return `${threeDigits(seconds / 3600)} h`;
  if (seconds >= 180) return `${threeDigits(seconds / 60)} min`;
  if (seconds >= 0.9995 || seconds === 0) return `${threeDigits(seconds)} s`;
  return seconds >= 0.0009995 ? `${threeDigits(seconds * 1e3)} ms` : `${threeDigits(seconds * 1e6)} \u00b5s`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const power = bytes < 1 ? 0 : Math.min(5, Math.floor(Math.log10(bytes / 0.9995) / 3));
  return `${threeDigits(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

/** @param {number | null} share */
export const formatPercent = (share) => (share === null ? "unknown" : `${Math.round(100 * share)} %`);

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString("en");

/** @param {[number, number]} range */
export const formatRange = ([first, last]) => (first === last ? `${first}` : `${first}-${last}`);

/**
 * A format with one unit, for a whole column.
 * @param {number[]} column
 * @returns {(seconds: number) => string}
 */
export function timeColumn(column) {
  const most = Math.max(0, ...column);
  const [unit, name] = most >= 36000 ? [3600, "h"] : most >= 1 ? [1, "s"] : [1e-3, "ms"];
  const digits = most / unit >= 1000 ? 0 : most / unit >= 100 ? 1 : 2;
  const text = (/** @type {number} */ value) =>
    value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  return (seconds) =>
    !seconds
      ? ""
      : seconds / unit < 10 ** -digits / 2
        ? `< ${text(10 ** -digits)} ${name}`
        : `${text(seconds / unit)} ${name}`;
}

/**
 * The same for core time.
 * @param {number[]} column
 * @returns {(seconds: number) => string}
 */
export function coreTimeColumn(column, kind = "core") {
  const [unit, name] = Math.max(0, ...column) >= 3600 ? [3600, `${kind}-h`] : [1, `${kind}-s`];
  return (seconds) => {
    const amount = seconds / unit;
    return `${amount >= 100 ? formatCount(Math.round(amount)) : amount > 0 && amount < 0.05 ? "< 0.1" : amount.toFixed(1)} ${name}`;
  };
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

const DATES = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number | null | undefined} seconds since 1970 */
export const formatDate = (seconds) => (seconds ? DATES.format(1000 * seconds) : "");

/** @param {{ file: string, line: number }} place */
export const formatPlace = ({ file, line }) => (line ? `${file.split("/").pop()}:${line}` : "");

/**
 * A function's own name comes last, so a long one loses its templates' arguments, and then its outer scopes.
 * @param {string} name
 * @param {number} letters
 */
export function shortName(name, letters = 56) {
  if (name.length <= letters || !name.includes("::")) return name;
  let plain = name;
  for (let before = ""; before !== plain;)
    [before, plain] = [plain, plain.replace(/(?<!operator<?)<[^<>]*>/g, "\u2039\u203a")];
  const scopes = plain.replaceAll("\u2039\u203a", "<\u2026>").split("::");
  const first = scopes.findIndex((_, index) => scopes.slice(index).join("::").length <= letters);
  return (first ? "\u2026" : "") + scopes.slice(first).join("::");
}

/** @param {...(string | false | null | undefined)} facts */
export const dotted = (...facts) => facts.filter(Boolean).join(" \u00b7 ");

/**
 * Whether its users think of it as one program or command, not as ranks.
 * @param {Partial<import("./report.js").Job>} job
 */
export const isSingle = (job) => job.ranks === 1 && (job.type ?? "mpi") !== "mpi";
