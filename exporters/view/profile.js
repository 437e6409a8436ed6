// Where all the time goes: the breakdown, and the functions.
import { element } from "./dom.js";
import { formatBytes, formatPercent, formatTime } from "./format.js";

const TIME_PARTS = {
  computing: "computing",
  io: "blocked in I/O",
  blocked: "blocked",
  off_cpu: "kept off the CPU",
  threads_waiting: "threads waiting",
  threads_idle: "threads idle",
  mpi_waiting: "waiting in MPI",
  mpi_other: "other MPI",
};
const FUNCTIONS_SHOWN = 10;

/** @param {import("./report.js").Report} report */
export function breakdownBar({ breakdown, io }) {
  const parts = Object.entries(TIME_PARTS).filter(([name]) => (breakdown[name] ?? 0) >= 0.005);
  if (!parts.length) return [];
  const bar = element("div", "wl-split");
  const legend = element("p", "wl-legend");
  for (const [name, label] of parts) {
    const share = breakdown[name] ?? 0;
    const bytes =
      name === "io" ? ` (${formatBytes(io.read_bytes)} read, ${formatBytes(io.written_bytes)} written)` : "";
    const piece = bar.appendChild(element("i", `wl-time-${name}`));
    piece.style.flexGrow = String(share);
    piece.title = `${formatPercent(share)} ${label}`;
    legend.append(element("span", "", element("i", `wl-time-${name}`), piece.title + bytes));
  }
  return [bar, legend];
}

/** @param {import("./report.js").Report} report */
export function functionTable({ profile, profile_caveat: caveat, job }) {
  const shown = profile.filter((entry) => entry.seconds > 0).slice(0, FUNCTIONS_SHOWN);
  if (!shown.length && !caveat) return [];
  /**
   * @param {"th" | "td"} tag
   * @param {(string | Node)[]} cells
   */
  const row = (tag, cells) =>
    element(
      "tr",
      "",
      ...cells.slice(0, job.ranks > 1 ? 5 : 4).map((cell, index) => element(tag, index ? "" : "wl-name", cell)),
    );
  const rows = shown.map((entry) => {
    const place = entry.line ? ` ${entry.file.split("/").pop()}:${entry.line}` : "";
    const times = [entry.seconds, entry.blocked_seconds, entry.total_seconds].map((time) =>
      time ? formatTime(time) : "",
    );
    const spread = `${formatTime(entry.least_seconds)} to ${formatTime(entry.most_seconds)}, on rank ${entry.most_on_rank}`;
    return row("td", [element("span", "", entry.function, element("span", "wl-quiet", place)), ...times, spread]);
  });
  const head = row("th", ["Function", "Own time", "Of which blocked", "With callees", "On one rank"]);
  return [
    element("h2", "", "Functions"),
    element("p", "wl-quiet", caveat),
    element("table", "", element("thead", "", head), element("tbody", "", ...rows)),
  ];
}
