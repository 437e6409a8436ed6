// Where all the time goes: the breakdown, and the functions.
import { button, element, keyed, table } from "./dom.js";
import { formatBytes, formatPercent, formatPlace, shortName, timeColumn } from "./format.js";

export const TIME_PARTS = {
  computing: "computing",
  io: "in I/O",
  blocked: "blocked",
  off_cpu: "kept off the CPU",
  threads_waiting: "threads waiting",
  threads_idle: "threads or workers idle",
  gpu_waiting: "waiting for the GPU",
  mpi_waiting: "waiting for ranks",
  mpi_other: "other MPI",
  not_seen: "not seen",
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

/**
 * @param {import("./report.js").Report} report
 * @param {import("./report.js").Focus} focus
 * @param {(() => void) | null} showAll null if all are shown
 */
export function functionTable({ profile, profile_caveat: caveat, job }, focus, showAll) {
  const found = profile.filter((entry) =>
    focus.query ? [entry, ...entry.lines].some((place) => focus.isSought(entry.function, place)) : entry.seconds,
  );
  const shown = found.filter((entry, index) => !showAll || index < FUNCTIONS_SHOWN || focus.isCause(entry.function));
  if (!shown.length && !caveat) return [];
  const time = timeColumn(shown.map((entry) => entry.total_seconds));
  const columns = job.ranks > 1 ? 6 : 4;
  const rows = shown.map((entry) => {
    const name = element(
      "td",
      "wl-name",
      shortName(entry.function),
      element("span", "wl-quiet", ` ${formatPlace(entry)}`),
    );
    name.title = entry.function;
    const times = [entry.seconds, entry.blocked_seconds, entry.total_seconds].map(time);
    times.push(time(entry.least_seconds) || (entry.most_seconds ? "none" : ""));
    const most = entry.most_seconds ? `${time(entry.most_seconds)}, on rank ${entry.most_on_rank}` : "";
    const cells = [name, ...[...times, most].map((text) => element("td", "", text))].slice(0, columns);
    return keyed(entry.function, element("tr", focus.isCause(entry.function) ? "wl-marked" : "", ...cells));
  });
  const titles = ["Function", "Own time", "Of which blocked", "With callees", "Least on a rank", "Most"];
  return [
    element("h2", "", "Functions"),
    element("p", "wl-quiet", caveat),
    table("", titles.slice(0, columns), rows),
    ...(showAll && shown.length < found.length
      ? [button("wl-link", showAll, `Show ${found.length - shown.length} more`)]
      : []),
  ];
}

/** @param {import("./report.js").Report} report */
export function ownLineTable({ own_lines: all = [] }) {
  const lines = all.slice(0, FUNCTIONS_SHOWN);
  if (!lines.some((line) => line.calls)) return [];
  const time = timeColumn(lines.map((line) => line.seconds));
  const rows = lines.map((line) => {
    const name = element(
      "td",
      "wl-name",
      shortName(line.function),
      element("span", "wl-quiet", ` ${formatPlace(line)}`),
    );
    return element("tr", "", name, element("td", "", time(line.seconds)), element("td", "", shortName(line.calls)));
  });
  return [element("h2", "", "Your lines"), table("", ["Line", "With its libraries", "Mostly calls"], rows)];
}

/** @param {import("./report.js").Report} report */
export function memberTable({ members = [] }) {
  if (members.length < 2) return [];
  const time = timeColumn(members.map((member) => member.seconds));
  const rows = members.map(({ kind, name, id, seconds, cpu_seconds: cpu }) => {
    const what = element("span", "wl-quiet", id === null ? ` brief ${kind}s` : ` ${kind} ${id}`);
    const times = [cpu, seconds].map((value) => element("td", "", time(value)));
    return element("tr", "", element("td", "wl-name", name, what), ...times);
  });
  return [element("h2", "", "Commands, workers and threads"), table("", ["Name", "CPU time", "Alive"], rows)];
}
