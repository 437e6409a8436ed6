// The whole job in three pictures, in which the chosen finding's ranks and spells are marked.
import { chart, mark, timeTicks } from "./charts.js";
import { element, shape } from "./dom.js";
import { counted, formatBytes, formatPercent, formatRange, formatTime, isSingle } from "./format.js";
import { TIME_PARTS } from "./profile.js";

/** @typedef {import("./report.js").Report} Report */
/** @typedef {{ spells: [number, number][], causing: number[], waiting: number[], sought: number[] }} Marks */

/**
 * One colour in several strengths, which suits a light and a dark background.
 * @param {number} width
 * @param {number} height
 * @param {string} colour
 * @param {(x: number, y: number) => number | null} strength
 */
function cells(width, height, colour, strength) {
  const canvas = Object.assign(element("canvas", ""), { width, height });
  const brush = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  for (let x = 0; x < width; x++) {
    for (let y = 0; y < height; y++) {
      const value = strength(x, y);
      brush.fillStyle = value === null ? "rgb(128 128 128 / 0.25)" : `rgb(${colour} / ${value})`;
      brush.fillRect(x, y, 1, 1);
    }
  }
  return canvas;
}

/**
 * @param {number} ranks
 * @param {number} size of a group
 */
function groups(ranks, size) {
  const count = Math.ceil(ranks / size);
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(count / 8)));
  return {
    count,
    ticks: Array.from({ length: Math.ceil(count / step) }, (_, index) => ({
      at: (index * step + 0.5) / count,
      text: String(index * step * size),
    })),
    name: (/** @type {number} */ group) =>
      `${size > 1 ? "ranks" : "rank"} ${formatRange([group * size, Math.min(ranks, (group + 1) * size) - 1])}`,
  };
}

/**
 * @param {Marks} marks
 * @param {number} size of a group
 * @param {number} count of groups
 */
const rankMarks = (marks, size, count) =>
  /** @type {const} */ (["waiting", "causing", "sought"]).flatMap((role) =>
    [...new Set(marks[role].map((rank) => Math.floor(rank / size)))].map((group) =>
      mark(`wl-ranks-${role}`, { top: group / count, height: 1 / count }),
    ),
  );

/** @param {import("./report.js").History} history */
function stackedParts({ breakdown, efficiency }) {
  const parts = breakdown ?? { computing: efficiency };
  const tops = efficiency.map(() => 1);
  const layers = Object.keys(TIME_PARTS).map((name) => {
    const bars = (parts[name] ?? []).map((share, index) =>
      share ? `M${index} ${(tops[index] -= share).toFixed(3)}h1v${share}h-1z` : "",
    );
    return shape("path", { class: `wl-time-${name}`, d: bars.join("") });
  });
  return shape("svg", { viewBox: `0 0 ${tops.length} 1`, preserveAspectRatio: "none" }, ...layers);
}

/**
 * @param {Report} report
 * @param {Marks} marks
 */
export function historyCharts({ job, history }, marks) {
  const { start_seconds: start, interval_seconds: interval, efficiency, waiting, breakdown } = history;
  const count = efficiency.length;
  if (!count) return [];
  const ticks = timeTicks(start, count * interval, 5);
  const when = (/** @type {number} */ x) => `At ${formatTime(Math.max(0, start + x * count * interval))}`;
  const across = (/** @type {number} */ seconds) => Math.min(1, Math.max(0, (seconds - start) / count / interval));
  const spells = () =>
    marks.spells.map(([from, to]) => mark("wl-spell", { left: across(from), width: across(to) - across(from) }));
  const scale = [1, 0.5, 0].map((share) => ({ at: 1 - share, text: formatPercent(share) }));
  const partsAt = (/** @type {number} */ index) =>
    Object.entries(TIME_PARTS)
      .filter(([name]) => (breakdown?.[name]?.[index] ?? 0) >= 0.005)
      .map(([name, label]) => `${formatPercent(breakdown?.[name][index] ?? 0)} ${label}`)
      .join(", ") || `${formatPercent(efficiency[index])} outside MPI`;
  const marked = marks.spells.length ? " The frame is when the finding held." : "";
  const overTime = [
    element("h2", "", "Where the time goes"),
    chart(
      stackedParts(history),
      scale,
      ticks,
      `Shares of ${isSingle(job) ? "the" : "all ranks'"} time.${marked}`,
      (x) => `${when(x)}: ${partsAt(Math.floor(x * count))}`,
      spells(),
    ),
  ];
  if (job.ranks === 1) return overTime;
  const rows = groups(job.ranks, history.ranks_per_group);
  const map = cells(count, rows.count, "232 89 12", (x, y) => waiting[x][y]);
  map.style.height = `${Math.min(256, Math.max(80, 20 * rows.count))}px`;
  const each = history.ranks_per_group > 1 ? ` A row is the mean of ${history.ranks_per_group} ranks.` : "";
  const blamed = marks.causing.length ? " A red mark is a cause, and an orange one waits for it." : "";
  /** @type {(x: number, y: number) => string} */
  const read = (x, y) => {
    const row = Math.floor(y * rows.count);
    return `${when(x)}, ${rows.name(row)}: waiting ${formatPercent(waiting[Math.floor(x * count)][row])}`;
  };
  return [
    ...overTime,
    element("h2", "", "Waiting, by rank and time"),
    chart(map, rows.ticks, ticks, `Full colour is waiting all the time; grey is not known.${each}${blamed}`, read, [
      ...spells(),
      ...rankMarks(marks, history.ranks_per_group, rows.count),
    ]),
  ];
}

/**
 * @param {Report} report
 * @param {Marks} marks
 */
export function matrixChart({ job, matrix: { bytes, messages, ranks_per_group: size } }, marks) {
  if (!messages.flat().some(Boolean)) return [];
  const most = Math.max(0, ...bytes.flat());
  const rows = groups(job.ranks, size);
  const map = cells(rows.count, rows.count, "28 126 214", (to, from) =>
    messages[from][to] ? 0.15 + 0.85 * Math.sqrt(bytes[from][to] / (most || 1)) : 0,
  );
  const bottom = rows.ticks.filter((_, index) => job.ranks < 1000 || index % 2 === 0);
  /** @type {(x: number, y: number) => string} */
  const read = (x, y) => {
    const [from, to] = [Math.floor(y * rows.count), Math.floor(x * rows.count)];
    return `From ${rows.name(from)} to ${rows.name(to)}: ${counted(messages[from][to], "message")}, ${formatBytes(bytes[from][to])}`;
  };
  return [
    element("h2", "", "Who sends to whom"),
    chart(
      map,
      rows.ticks,
      bottom,
      `Rows send, columns receive. Full colour is ${formatBytes(most)}.`,
      read,
      rankMarks(marks, size, rows.count),
    ),
  ];
}

/**
 * What is known of one rank.
 * @param {Report} report
 * @param {number} rank
 */
export function rankFacts({ job, history, findings }, rank) {
  const size = history.ranks_per_group;
  const shares = history.waiting.flatMap((column) => column[Math.floor(rank / size)] ?? []);
  const mean = shares.length ? shares.reduce((sum, share) => sum + share) / shares.length : null;
  const roles = findings.flatMap(({ causing_ranks: causing, waiting_ranks: waiting, reason, cause }) => {
    const what = `${reason.replaceAll("_", " ")}${cause.function ? ` in ${cause.function}` : ""}`;
    return causing.includes(rank)
      ? `Rank ${rank} is a cause of ${what}.`
      : waiting.includes(rank)
        ? `Rank ${rank} waits because of ${what}.`
        : [];
  });
  return [
    `Waiting on ${groups(job.ranks, size).name(Math.floor(rank / size))}: ${formatPercent(mean)}.`,
    ...roles,
  ].join(" ");
}
