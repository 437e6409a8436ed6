// A run's course: its pace, its memory, its GPUs, its functions over time, its files and its allocation.
import { area, chart, mark, timeTicks } from "./charts.js";
import { button, element, shape, table } from "./dom.js";
import { formatBytes, formatCount, formatPercent, formatPlace, formatTime, timeColumn } from "./format.js";

/** More colours than these are hard to tell apart, so the other functions share one. */
const FUNCTIONS_IN_COLOUR = 6;

/**
 * @param {string} title
 * @param {[number, number][]} points of seconds and a value
 * @param {number} length of the run
 * @param {(value: number) => string} format
 * @param {string} caption
 * @param {number} [most] that a value can be
 */
function lineChart(title, points, length, format, caption, most) {
  if (points.length < 3) return [];
  const top = most ?? (1.05 * Math.max(...points.map(([, value]) => value)) || 1);
  const plot = area(points.map(([seconds, value]) => [Math.min(1, Math.max(0, seconds / length)), value / top]));
  const scale = [1, 0.5, 0].map((share) => ({ at: 1 - share, text: share ? format(share * top) : "0" }));
  const read = (/** @type {number} */ x) => {
    const [seconds, value] = points.find(([at]) => at >= x * length) ?? points[points.length - 1];
    return `At ${formatTime(Math.max(0, seconds))}: ${format(value)}`;
  };
  return [element("div", "", element("h2", "", title), chart(plot, scale, timeTicks(0, length, 5), caption, read))];
}

/**
 * @param {import("./report.js").Gpus} gpus
 * @param {import("./report.js").Job} job
 */
function gpuCharts({ use_over_time: use, memory_over_time: memory, summary }, { ranks, elapsed_seconds: length }) {
  const ofUse = lineChart("Use of the GPUs", use, length, formatPercent, summary, 1);
  return [
    ...(ofUse.length ? ofUse : [element("div", "", element("h2", "", "GPUs"), element("p", "", summary))]),
    ...lineChart("Memory on the GPUs", memory, length, formatBytes, ranks > 1 ? "The mean of the ranks." : ""),
  ];
}

/** @param {import("./report.js").Report} report */
export function gpuTables({ gpus, gpu_waits: waits = [] }) {
  const RANKS_SHOWN = 8;
  const time = timeColumn(waits.map((wait) => wait.seconds));
  const cells = (/** @type {string[]} */ texts) => texts.map((text) => element("td", "", text));
  const places = waits.map((wait) => {
    const caller = element("span", "wl-quiet", ` from ${wait.function} ${formatPlace(wait)}`);
    return element("tr", "", element("td", "wl-name", wait.call, caller), ...cells([time(wait.seconds)]));
  });
  const ranks = (gpus?.idlest_ranks ?? [])
    .slice(0, RANKS_SHOWN)
    .map(({ rank, mean_use: use, peak_memory_bytes: peak }) =>
      element("tr", "", ...cells([String(rank), use === null ? "unknown" : formatPercent(use), formatBytes(peak)])),
    );
  return [
    ...(places.length
      ? [element("div", "", element("h2", "", "Waiting for the GPU"), table("", ["Call", "Time"], places))]
      : []),
    ...(ranks.length > 1
      ? [
          element(
            "div",
            "",
            element("h2", "", "The ranks with the idlest GPUs"),
            table("", ["Rank", "Use", "Peak memory"], ranks),
          ),
        ]
      : []),
  ];
}

/** @param {import("./report.js").Report} report */
export function courseCharts({ job, steps, memory, gpus, allocation, earlier_run: earlier }) {
  const length = job.elapsed_seconds;
  return [
    ...lineChart("Time for a step", steps?.over_time ?? [], length, formatTime, `Steps: ${steps?.summary}`),
    ...lineChart("Memory", memory?.over_time ?? [], length, formatBytes, memory?.summary ?? ""),
    ...(gpus && job.type !== "kernel" ? gpuCharts(gpus, job) : []),
    ...(earlier ? [element("div", "", element("h2", "", "The last run"), element("p", "", earlier.summary))] : []),
    ...(allocation
      ? [
          element(
            "div",
            "",
            element("h2", "", "The allocation"),
            element("p", "", allocation.summary),
            element("pre", "", allocation.fitting.join("\n")),
          ),
        ]
      : []),
  ];
}

/**
 * @param {import("./report.js").ProfileOverTime} profile
 * @param {[number, number]} span of seconds
 */
function spanTable({ start_seconds: start, interval_seconds: interval, functions }, [from, to]) {
  const isInSpan = (/** @type {number} */ index) => {
    const middle = start + (index + 0.5) * interval;
    return middle >= from - interval / 2 && middle <= to + interval / 2;
  };
  const sums = functions
    .map(({ function: name, seconds }) => ({
      name,
      sum: seconds.reduce((all, time, index) => all + (isInSpan(index) ? time : 0), 0),
    }))
    .filter(({ sum }) => sum > 0)
    .sort((one, other) => other.sum - one.sum);
  const all = sums.reduce((total, { sum }) => total + sum, 0);
  const time = timeColumn(sums.map(({ sum }) => sum));
  const rows = sums.map(({ name, sum }) =>
    element(
      "tr",
      "",
      element("td", "wl-name", name),
      ...[time(sum), formatPercent(sum / all)].map((text) => element("td", "", text)),
    ),
  );
  return table("", ["Function", "Own time", "Of these functions' time"], rows);
}

/**
 * @param {import("./report.js").Report} report
 * @param {number[]} clicked none, or the seconds at one or both ends of the chosen span
 * @param {(clicked: number[]) => void} choose
 */
export function functionsOverTime({ profile_over_time: profile }, clicked, choose) {
  const count = profile?.functions[0]?.seconds.length ?? 0;
  if (!profile || count < 4) return [];
  const { start_seconds: start, interval_seconds: interval, functions } = profile;
  const indices = [...Array(count).keys()];
  const sums = indices.map((index) => functions.reduce((sum, { seconds }) => sum + seconds[index], 0));
  const shareOf = (/** @type {number[]} */ seconds, /** @type {number} */ index) => seconds[index] / (sums[index] || 1);
  const colour = (/** @type {number} */ place) => `wl-time-function-${Math.min(place, FUNCTIONS_IN_COLOUR)}`;
  const tops = indices.map(() => 1);
  const layers = functions.map(({ seconds }, place) => {
    const bars = indices.map((index) => {
      const share = shareOf(seconds, index);
      return share ? `M${index} ${(tops[index] -= share).toFixed(3)}h1v${share.toFixed(3)}h-1z` : "";
    });
    return shape("path", { class: colour(place), d: bars.join("") });
  });
  const plot = shape("svg", { viewBox: `0 0 ${count} 1`, preserveAspectRatio: "none" }, ...layers);
  const middleAt = (/** @type {number} */ seconds) =>
    start + (Math.floor((seconds - start) / interval) + 0.5) * interval;
  plot.onclick = (event) => {
    const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    const seconds = start + Math.min((event.clientX - box.x) / box.width, 0.9999) * count * interval;
    choose(clicked.length === 1 ? [...clicked, seconds] : [seconds]);
  };
  const read = (/** @type {number} */ x) => {
    const index = Math.floor(x * count);
    const most = [...functions].sort((one, other) => other.seconds[index] - one.seconds[index]).slice(0, 2);
    const parts = most.map(({ function: name, seconds }) => `${formatPercent(shareOf(seconds, index))} ${name}`);
    return `At ${formatTime(Math.max(0, start + x * count * interval))}: ${parts.join(", ")}`;
  };
  const [first, last] = [Math.min(...clicked), Math.max(...clicked)].map(middleAt);
  const [from, to] = [first - interval / 2, last + interval / 2];
  const frame = clicked.length
    ? [mark("wl-spell", { left: (from - start) / count / interval, width: (to - from) / count / interval })]
    : [];
  const scale = [1, 0.5, 0].map((share) => ({ at: 1 - share, text: formatPercent(share) }));
  const caption = "Shares of the costliest functions' own time. Click a time for its profile, and a second for a span.";
  const names = [...functions.map((one) => one.function).slice(0, FUNCTIONS_IN_COLOUR), "others"];
  const legend = names
    .slice(0, functions.length)
    .map((name, place) => element("span", "", element("i", colour(place)), name));
  return [
    element("h2", "", "Functions over time"),
    chart(plot, scale, timeTicks(start, count * interval, 7), caption, read, frame),
    element("p", "wl-legend", ...legend),
    ...(clicked.length
      ? [
          element(
            "p",
            "",
            `From ${formatTime(Math.max(0, from))} to ${formatTime(to)}. `,
            button("wl-link", () => choose([]), "Close"),
          ),
          spanTable(profile, [first + interval / 4, last - interval / 4]),
        ]
      : []),
  ];
}

/** @param {import("./report.js").Report} report */
export function fileTable({ files = [], job }) {
  // A single sample is no more than chance.
  const shown = files.filter((file) => file.seconds > 0.005 * job.ranks * job.elapsed_seconds);
  if (!shown.length) return [];
  const time = timeColumn(shown.map((file) => file.seconds));
  const rows = shown.map(({ path, seconds, calls, bytes, where }) => {
    const amounts = [time(seconds), bytes ? formatBytes(bytes) : "", calls ? formatCount(calls) : ""];
    const place = element("td", "wl-name", where.function, element("span", "wl-quiet", ` ${formatPlace(where)}`));
    return element("tr", "", element("td", "wl-name", path), ...amounts.map((text) => element("td", "", text)), place);
  });
  return [
    element("h2", "", "Files"),
    table("", ["File", "Time in its calls", "Bytes, about", "Calls, about", "Mostly from"], rows),
  ];
}
