// Two runs side by side.
import { tile } from "../cards.js";
import { element, table } from "../dom.js";
import { formatPercent, formatTime, timeColumn } from "../format.js";
import { Part } from "../part.js";
import { JobView } from "../view.js";
import { link } from "./links.js";

const CHANGES_SHOWN = 12;

/**
 * @param {import("../report.js").Comparison} comparison
 * @param {import("../report.js").Compared["swap"]} swap
 */
function changes({ before, after, notes, saved_seconds: saved, foreseen, findings, functions }, swap) {
  const share = Math.abs(saved) / (before.elapsed_seconds || 1);
  const title =
    share < 0.005
      ? "About the same length"
      : `${formatTime(Math.abs(saved))} (${formatPercent(share)}) ${saved > 0 ? "shorter" : "longer"}`;
  const shown = functions.slice(0, CHANGES_SHOWN);
  const times = shown.map((one) => [
    one.before.mean_seconds,
    one.after.mean_seconds,
    one.before.most_seconds ?? 0,
    one.after.most_seconds ?? 0,
  ]);
  const time = timeColumn(times.flat());
  const rows = shown.map((one, index) =>
    element(
      "tr",
      "",
      element("td", "wl-name", one.function),
      ...times[index].map((seconds) => element("td", "", time(seconds))),
    ),
  );
  const head = [
    element("div", "wl-title", element("h1", "", title), swap ? link("Swap before and after", swap) : ""),
    tile(formatTime(before.elapsed_seconds), "before"),
    tile(formatTime(after.elapsed_seconds), "after"),
  ];
  if (foreseen) head.push(tile(formatTime(foreseen.saving_seconds), "saving foreseen, if spread"));
  if (foreseen?.saving_if_removed_seconds)
    head.push(tile(formatTime(foreseen.saving_if_removed_seconds), "saving foreseen, if removed"));
  return [
    element("div", "wl-head", ...head),
    ...notes.map((note) => element("p", "wl-note", note)),
    ...findings.map((one) =>
      element(
        "p",
        ["went", "shrank"].includes(one.change) ? "wl-calm" : "wl-note",
        element("b", "", `${one.change}: `),
        (one.after ?? one.before)?.summary ?? "",
      ),
    ),
    ...(rows.length
      ? [table("", ["Largest changes", "Mean before", "Mean after", "Slowest rank before", "Slowest rank after"], rows)]
      : []),
  ];
}

export class ComparisonView {
  #changes = new Part("wl-changes");
  #runs = [new JobView(), new JobView()];
  root = element(
    "div",
    "wl-comparison",
    this.#changes.root,
    ...this.#runs.map((run, index) =>
      element("div", "wl-run", element("h2", "", index ? "After" : "Before"), run.root),
    ),
  );

  /** @param {import("../report.js").Compared} compared */
  show({ comparison, reports, swap }) {
    this.#changes.update([comparison, location.hash], () => changes(comparison, swap));
    for (const [index, run] of this.#runs.entries()) run.show(reports[index]);
  }
}
