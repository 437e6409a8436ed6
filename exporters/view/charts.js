// Charts. Each fills the width that it is given, and says in words what is under the pointer.
import { element, shape } from "./dom.js";
import { formatBytes, formatCount, formatPercent, formatRange, formatTime } from "./format.js";

/** @typedef {{ at: number, text: string }} Tick `at` runs from 0 to 1, rightwards or downwards. */

/**
 * @param {Element} plot
 * @param {Tick[]} left
 * @param {Tick[]} bottom
 * @param {string} caption
 * @param {(x: number, y: number) => string} [read]
 */
export function chart(plot, left, bottom, caption, read) {
  /** @type {(ticks: Tick[], side: "top" | "left") => HTMLElement[]} */
  const labels = (ticks, side) =>
    ticks.map(({ at, text }) => {
      const label = element("span", "", text);
      label.style[side] = `${100 * at}%`;
      return label;
    });
  const area = element("div", "wl-plot", plot);
  const readout = element("figcaption", "", caption);
  plot.setAttribute("role", "img");
  plot.setAttribute("aria-label", caption);
  area.onpointermove = ({ clientX, clientY }) => {
    const box = area.getBoundingClientRect();
    const within = (/** @type {number} */ share) => Math.min(Math.max(share, 0), 0.9999);
    if (read) readout.textContent = read(within((clientX - box.x) / box.width), within((clientY - box.y) / box.height));
  };
  area.onpointerleave = () => (readout.textContent = caption);
  const axes = [
    element("div", "wl-left", ...labels(left, "top")),
    area,
    element("div", "wl-bottom", ...labels(bottom, "left")),
  ];
  return element("figure", "wl-chart", ...axes, readout);
}

/**
 * @param {number} start
 * @param {number} length
 * @param {number} [most]
 * @returns {Tick[]}
 */
export function timeTicks(start, length, most = 7) {
  const unit = length > 7200 ? 3600 : length > 360 ? 60 : 1;
  const power = 10 ** Math.floor(Math.log10(length / unit / most));
  const step = unit * power * ([1, 2, 5].find((factor) => length / unit / (power * factor) <= most) ?? 10);
  const ticks = [];
  for (let count = Math.max(0, Math.ceil(start / step)); count * step <= start + length; count++) {
    ticks.push({ at: (count * step - start) / length, text: formatTime(count * step) });
  }
  return ticks;
}

/**
 * A filled line, with gaps where a value is unknown.
 * @param {([number, number] | null)[]} points from 0 to 1, rightwards and upwards
 * @param {number[]} [marks] places for upright lines
 */
export function area(points, marks = []) {
  /** @type {[number, number][][]} */
  const runs = [[]];
  for (const point of points) {
    if (point) runs[runs.length - 1].push(point);
    else runs.push([]);
  }
  const paths = runs
    .filter((run) => run.length)
    .flatMap((run) => {
      const line = run.map(([x, y]) => `${x},${1 - y}`).join(" ");
      return [
        shape("polygon", { class: "wl-fill", points: `${run[0][0]},1 ${line} ${run[run.length - 1][0]},1` }),
        shape("polyline", { class: "wl-line", points: line }),
      ];
    });
  const lines = marks.map((x) => shape("line", { class: "wl-mark", x1: x, x2: x, y1: 0, y2: 1 }));
  return shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...lines, ...paths);
}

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

/** @param {import("./report.js").Report} report */
export function historyCharts({ job, history }) {
  const { start_seconds: start, interval_seconds: interval, efficiency, waiting } = history;
  const count = efficiency.length;
  if (!count) return [];
  const ticks = timeTicks(start, count * interval);
  const when = (/** @type {number} */ x) => `At ${formatTime(Math.max(0, start + x * count * interval))}`;
  const rows = groups(job.ranks, history.ranks_per_group);
  const line = area(efficiency.map((value, index) => (value === null ? null : [(index + 0.5) / count, value])));
  const scale = [1, 0.5, 0].map((share) => ({ at: 1 - share, text: formatPercent(share) }));
  const map = cells(count, rows.count, "232 89 12", (x, y) => waiting[x][y]);
  map.style.height = `${Math.min(256, Math.max(80, 20 * rows.count))}px`;
  const each = history.ranks_per_group > 1 ? ` A row is the mean of ${history.ranks_per_group} ranks.` : "";
  return [
    element("h2", "", "Efficiency over time"),
    chart(
      line,
      scale,
      ticks,
      "The share of all ranks' time that is spent outside MPI.",
      (x) => `${when(x)}: ${formatPercent(efficiency[Math.floor(x * count)])}`,
    ),
    element("h2", "", "Waiting, by rank and time"),
    chart(map, rows.ticks, ticks, `Full colour is waiting all the time; grey is not known yet.${each}`, (x, y) => {
      const row = Math.floor(y * rows.count);
      return `${when(x)}, ${rows.name(row)}: waiting ${formatPercent(waiting[Math.floor(x * count)][row])}`;
    }),
  ];
}

/** @param {import("./report.js").Report} report */
export function matrixChart({ job, matrix: { bytes, messages, ranks_per_group: size } }) {
  const title = element("h2", "", "Who sends to whom");
  const most = Math.max(0, ...bytes.flat());
  if (!messages.flat().some(Boolean)) return [title, element("p", "wl-quiet", "No point-to-point messages.")];
  const rows = groups(job.ranks, size);
  const map = cells(rows.count, rows.count, "28 126 214", (to, from) =>
    messages[from][to] ? 0.15 + 0.85 * Math.sqrt(bytes[from][to] / (most || 1)) : 0,
  );
  const bottom = rows.ticks.filter((_, index) => job.ranks < 1000 || index % 2 === 0);
  return [
    title,
    chart(map, rows.ticks, bottom, `Rows send, columns receive. Full colour is ${formatBytes(most)}.`, (x, y) => {
      const [from, to] = [Math.floor(y * rows.count), Math.floor(x * rows.count)];
      return `From ${rows.name(from)} to ${rows.name(to)}: ${formatCount(messages[from][to])} messages, ${formatBytes(bytes[from][to])}`;
    }),
  ];
}
