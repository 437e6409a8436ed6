// Numbers for people, as in the text report.

/** @param {number} value */
const threeDigits = (value) => String(Number(value.toPrecision(3)));

/** @param {number} seconds */
export function formatTime(seconds) {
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
