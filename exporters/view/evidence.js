// What shows a finding: a stretch of timeline, and the source lines of its cause.
import { chart } from "./charts.js";
import { element, shape } from "./dom.js";
import { formatPlace, formatTime, shortName } from "./format.js";

const ROW_PIXELS = 30;
const LETTERS_IN_LANE = 90;
const SOURCES_SHOWN = 4;

/**
 * @param {import("./report.js").Example} example
 * @param {(seconds: number) => string} across
 */
function arrowsOf({ rows, arrows }, across) {
  const middle = (/** @type {number} */ row) => (row + 0.5) * ROW_PIXELS;
  const drawn = arrows.flatMap(({ from_row: source, from, to_row: target, to }) => {
    const way = Math.sign(target - source);
    const tip = middle(target) - 4 * way;
    return [
      shape("circle", { cx: across(from), cy: middle(source), r: 2.5 }),
      shape("line", { class: "wl-arrow", x1: across(from), y1: middle(source), x2: across(to), y2: tip }),
      shape("svg", { x: across(to), y: tip }, shape("path", { d: `M0 ${2 * way} l-4 ${-8 * way} h8 z` })),
    ];
  });
  return shape("svg", { class: "wl-arrows", height: rows.length * ROW_PIXELS }, ...drawn);
}

/**
 * @param {import("./report.js").Example} example
 * @param {boolean} isPlain the job has no ranks
 */
function exampleChart(example, isPlain) {
  const { start_seconds: start, end_seconds: end, rows, in_order: inOrder } = example;
  const length = end - start;
  const across = (/** @type {number} */ seconds) => `${((100 * (seconds - start)) / length).toFixed(2)}%`;
  const hasThreads = rows.some((row) => row.thread > 0);
  const lanes = rows.map((row) => {
    const spans = row.spans.map((span) => {
      const bar = element(
        "i",
        `wl-doing-${span.kind}`,
        span.to - span.from > length / 40
          ? shortName(span.name, (LETTERS_IN_LANE * (span.to - span.from)) / length)
          : "",
      );
      Object.assign(bar.style, { left: across(span.from), width: across(start + span.to - span.from) });
      return bar;
    });
    return element("div", "wl-lane", ...spans);
  });
  const names = rows.map(
    (row) =>
      row.name || (isPlain ? `thread ${row.thread}` : `rank ${row.rank}${hasThreads ? `, thread ${row.thread}` : ""}`),
  );
  const left = rows.map((row, index) => ({
    at: (index + 0.5) / rows.length,
    text: row.name || (isPlain ? String(row.thread) : hasThreads ? `${row.rank}.${row.thread}` : String(row.rank)),
  }));
  const bottom = [0, 0.5, 1].map((at) => ({ at, text: at ? formatTime(at * length) : "0" }));
  const caption = inOrder
    ? `By rank, from ${formatTime(start)} into the job. Solid red is the cause and stripes are waiting; an arrow leads to a wait from what it was for.`
    : `${rows[0].name ? "The pool" : `By ${isPlain ? "thread" : hasThreads ? "rank.thread" : "rank"}`}, from ${formatTime(start)} into the job. These are shares of the time, from samples, and not in their order. Solid red is the cause.`;
  const plot = element("div", "wl-lanes", ...lanes, arrowsOf(example, across));
  return chart(plot, left, bottom, caption, (x, y) => {
    const index = Math.floor(y * rows.length);
    const span = rows[index].spans.find(({ from, to }) => from <= start + x * length && start + x * length < to);
    if (!span) return `${names[index]}: short calls and work`;
    return `${names[index]}: ${formatTime(span.to - span.from)} ${span.kind === "wait" && inOrder ? "waiting in " : ""}${span.name}`;
  });
}

/**
 * @param {import("./report.js").CodePlace} place
 * @param {import("./report.js").Sources} sources
 */
function sourceLines(place, sources) {
  const source = sources[`${place.file}:${place.line}`];
  if (!source) return [];
  if (source.changed)
    return [
      element("p", "wl-quiet", `${formatPlace(place)} is not shown, since the file has changed after the job began.`),
    ];
  const lines = source.lines.map((text, index) => {
    const number = source.first_line + index;
    const line = element("div", number === place.line ? "wl-marked" : "", text || " ");
    line.dataset.number = String(number);
    return line;
  });
  return [element("div", "wl-source", element("pre", "", ...lines), element("span", "wl-quiet", formatPlace(place)))];
}

/**
 * @param {import("./report.js").Finding} finding
 * @param {import("./report.js").Sources} sources
 * @param {boolean} [isPlain] the job has no ranks
 */
export function evidenceOf(finding, sources, isPlain = false) {
  const example = finding.example ? [element("div", "wl-example", exampleChart(finding.example, isPlain))] : [];
  const places = [finding.cause.line ? finding.cause : finding.where, ...finding.calls.map((call) => call.where)];
  const distinct = [...new Map(places.map((place) => [`${place.file}:${place.line}`, place])).values()];
  const listings = distinct.flatMap((place) => sourceLines(place, sources)).slice(0, SOURCES_SHOWN);
  return [element("div", "wl-evidence", ...example, ...listings)];
}
