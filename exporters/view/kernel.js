// A kernel: what it does now, its resources over time, and its cells.
import { findingCard, tile } from "./cards.js";
import { area } from "./charts.js";
import { element } from "./dom.js";
import { flameGraph } from "./flame.js";
import { dotted, formatBytes, formatPercent, formatTime, timeColumn } from "./format.js";
import { Part } from "./part.js";
import { functionTable } from "./profile.js";
import { linked } from "./tree.js";

const CELLS_SHOWN = 8;

/** @param {import("./report.js").Place} place */
export function placeText(place) {
  const where = place.cell ? `cell ${place.cell}, line ${place.line}` : `${place.file?.split("/").pop()}:${place.line}`;
  return !place.line ? place.function : place.function === "<module>" ? where : `${place.function} (${where})`;
}

/**
 * @param {import("./report.js").Kernel} kernel
 * @param {import("./report.js").Cell | undefined} cell
 */
function headline({ fate, activity, stack, region }, cell) {
  let text =
    activity === "idle"
      ? "The kernel is idle"
      : fate === "left"
        ? "Watching has ended"
        : fate === "crashed"
          ? "The kernel crashed"
          : "The kernel was killed";
  if (cell?.state === "running" && fate === "alive") {
    text = `Cell ${cell.execution_count} is ${activity}, after ${formatTime(cell.seconds)}`;
  }
  const inCell = Math.max(
    0,
    stack.findIndex((place) => place.cell),
  );
  const places = [...new Set([stack.length - 1, inCell, 0])].filter((index) => stack[index]);
  const path = (fate === "alive" ? places.map((index) => stack[index]) : stack.slice(0, 12).reverse()).map(placeText);
  return [
    element("p", "wl-summary", text),
    element("p", "wl-stack", [...(region ? [`[${region}]`] : []), ...path].join(" \u203a ") || "\u00a0"),
  ];
}

/**
 * @param {import("./report.js").Kernel} kernel
 * @param {import("./report.js").Cell[]} cells
 */
function gauges(kernel, cells) {
  const now = kernel.readings.at(-1);
  if (!now) return [];
  const span = Math.max(Math.min(120, Math.max(20, now.seconds)), 1.2 * (cells.at(-1)?.seconds ?? 0));
  const across = (/** @type {number} */ seconds) => 1 - (now.seconds - seconds) / span;
  const readings = kernel.readings.filter((reading) => across(reading.seconds) >= 0);
  const marks = cells
    .flatMap((cell) => [cell.began_seconds, cell.began_seconds + cell.seconds])
    .map(across)
    .filter((x) => x > 0 && x < 1);
  /** @type {(value: string, label: string, field: keyof import("./report.js").Reading, top: number) => HTMLElement} */
  const gauge = (value, label, field, top) => {
    const most = Math.max(top, ...readings.map((reading) => reading[field] ?? 0));
    const plot = area(
      readings.map((reading) => [across(reading.seconds), (reading[field] ?? 0) / most]),
      marks,
    );
    const made = element("div", "wl-gauge", tile(value, label), element("div", "wl-plot", plot));
    made.title = `The last ${formatTime(span)}. Upright lines are where cells begin and end.`;
    return made;
  };
  const workers = kernel.workers
    ? `, with ${kernel.workers} child ${kernel.workers > 1 ? "processes" : "process"}`
    : "";
  const { memory_limit_bytes: limit, gpu_memory_total_bytes: gpuTotal } = kernel;
  return [
    gauge(
      now.cores.toFixed(1),
      `of ${Number(kernel.cores_available.toFixed(1))} cores${workers}`,
      "cores",
      kernel.cores_available,
    ),
    gauge(
      formatBytes(now.memory_bytes),
      `of ${formatBytes(limit)} memory (${kernel.memory_limit_source})`,
      "memory_bytes",
      Math.min(limit, 2 * Math.max(...readings.map((reading) => reading.memory_bytes))),
    ),
    gauge(`${formatBytes(now.io_bytes_per_second)}/s`, "read and written", "io_bytes_per_second", 1e6),
    ...(gpuTotal
      ? [
          gauge(
            now.gpu_use === null ? "unknown" : formatPercent(now.gpu_use),
            `GPU, with ${formatBytes(now.gpu_memory_bytes)} of ${formatBytes(gpuTotal)}`,
            "gpu_use",
            1,
          ),
        ]
      : []),
  ];
}

/** @param {import("./report.js").Cell} cell */
function hottest({
  seconds,
  hot_lines: [own],
  hot_in_workers: workers = [],
  memory_line: taker,
  memory_line_bytes: taken = 0,
  peak_memory_bytes: peak,
}) {
  return dotted(
    own && `${formatPercent(Math.min(1, own.seconds / seconds))} ${placeText(own)}`,
    workers[0]?.seconds > seconds / 10 && `workers in ${placeText(workers[0])}`,
    taker && taken > peak / 4 && `${formatBytes(taken)} taken in ${placeText(taker)}`,
  );
}

/** @param {import("./report.js").Cell[]} cells */
function cellTable(cells) {
  const titles = ["Cell", "Time", "CPU", "Memory", "I/O", "Most time in"];
  const time = timeColumn(cells.flatMap((cell) => [cell.seconds, cell.cpu_seconds]));
  const rows = cells.map((cell) =>
    element(
      "tr",
      "",
      element(
        "td",
        "wl-name",
        `[${cell.execution_count}] ${cell.state === "finished" ? "" : `${cell.state} `}`,
        element("span", "wl-quiet", cell.source.slice(0, 250)),
      ),
      ...[
        time(cell.seconds),
        time(cell.cpu_seconds),
        formatBytes(cell.peak_memory_bytes),
        formatBytes(cell.read_bytes + cell.written_bytes),
      ].map((text) => element("td", "", text)),
      element("td", "wl-name", hottest(cell)),
    ),
  );
  const head = element("thead", "", element("tr", "", ...titles.map((title) => element("th", "", title))));
  return rows.length ? [element("table", "wl-cells", head, element("tbody", "", ...rows))] : [];
}

export class KernelView {
  #now = new Part("wl-now");
  #findings = new Part("wl-findings");
  #gauges = new Part("wl-gauges");
  #cells = new Part("wl-scroll");
  #profile = new Part("wl-functions");
  #widest = "";
  root = element(
    "div",
    "wl-kernel",
    this.#now.root,
    this.#findings.root,
    this.#gauges.root,
    this.#cells.root,
    element(
      "details",
      "",
      element("summary", "wl-quiet", "Profile of all cells and their workers"),
      this.#profile.root,
    ),
  );

  /**
   * @param {import("./report.js").Report} report
   * @param {import("./report.js").Kernel} kernel
   * @param {import("./report.js").Cell[]} cells
   */
  show(report, kernel, cells) {
    const { notes, findings } = report;
    const last = cells.at(-1);
    const current = findings.filter((finding) => finding.active);
    this.#now.update([kernel.fate, kernel.activity, kernel.stack, last], () => headline(kernel, last));
    this.#findings.update([notes, current], () => [
      ...notes.map((note) => element("p", "wl-note", note)),
      ...current.map((finding) => findingCard(finding, true)),
    ]);
    this.#gauges.update(kernel.readings.at(-1), () => gauges(kernel, cells));
    this.#cells.update(cells, () => cellTable(cells.slice(-CELLS_SHOWN).reverse()));
    const isCause = (/** @type {string} */ name) => current.some((finding) => finding.cause.function === name);
    const focus = { query: "", isCause, isSought: () => false, has: () => false };
    const widen = (/** @type {string} */ key) => {
      this.#widest = key;
      this.show(report, kernel, cells);
    };
    this.#profile.update([report.profile, this.#widest, current.length], () =>
      report.profile?.length
        ? [...flameGraph(linked(report.call_tree), focus, this.#widest, widen), ...functionTable(report, focus, null)]
        : [],
    );
  }
}
