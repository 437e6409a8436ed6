// Charts. Each fills the width that it is given, and says in words what is under the pointer.
import { element, shape } from "./dom.js";
import { formatTime } from "./format.js";

/** @typedef {{ at: number, text: string }} Tick `at` runs from 0 to 1, rightwards or downwards. */

/**
 * @param {Element} plot
 * @param {Tick[]} left
 * @param {Tick[]} bottom
 * @param {string} caption
 * @param {(x: number, y: number) => string} read
 * @param {Element[]} [marks]
 */
export function chart(plot, left, bottom, caption, read, marks = []) {
  /** @type {(ticks: Tick[], side: "top" | "left") => HTMLElement[]} */
  const labels = (ticks, side) =>
    ticks.map(({ at, text }) => {
      const label = element("span", "", text);
      label.style[side] = `${100 * at}%`;
      return label;
    });
  const area = element("div", "wl-plot", plot, ...marks);
  const readout = element("figcaption", "", element("span", "", caption), element("output", ""));
  plot.setAttribute("role", "img");
  plot.setAttribute("aria-label", caption);
  /** @type {(event: Event, ...text: string[]) => void} */
  const say = ({ currentTarget }, ...text) =>
    /** @type {Element} */ (currentTarget).parentElement?.querySelector("output")?.replaceChildren(...text);
  area.onpointermove = (event) => {
    const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    const within = (/** @type {number} */ share) => Math.min(Math.max(share, 0), 0.9999);
    say(event, read(within((event.clientX - box.x) / box.width), within((event.clientY - box.y) / box.height)));
  };
  area.onpointerleave = (event) => say(event);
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
    ticks.push({
      at: (count * step - start) / length,
      text:
        unit > 1
          ? `${Number(((count * step) / unit).toPrecision(4))} ${unit > 60 ? "h" : "min"}`
          : length > 2
            ? `${Number((count * step).toPrecision(4))} s`
            : formatTime(count * step),
    });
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
 * @param {string} classes
 * @param {Record<string, number>} shares of the plot, for left, top, width and height
 */
export function mark(classes, shares) {
  const made = element("i", classes);
  for (const [side, share] of Object.entries(shares)) made.style.setProperty(side, `${100 * share}%`);
  return made;
}
