// What JupyterLab's status bar says of the notebook or console in front.
import { isAlarm } from "../cards.js";
import { dotted, formatBytes, formatTime } from "../format.js";
import { placeText } from "../kernel.js";
import { startedByLastCell } from "./live.js";

/**
 * @param {import("./live.js").Answer} answer
 * @param {boolean} hasNewKernel one runs in place of that which was watched, if that has ended
 * @returns {{ text: string, title?: string, classes?: string }}
 */
export function statusOf({ reports, error, gone }, hasNewKernel) {
  if (error && !gone) return { text: "no news", title: error };
  if (!reports) return { text: "" };
  const [{ job, kernel, cells }] = reports;
  const jobs = startedByLastCell(reports) && reports[1].job.state === "running" ? reports.toReversed() : [reports[0]];
  const finding = jobs.flatMap((one) => one.findings).find((one) => one.active);
  const reason = finding?.reason.replaceAll("_", " ");
  if (job.state !== "running" && kernel?.fate === "left") return { text: "" };
  if (job.state !== "running" && hasNewKernel)
    return { text: `the kernel before ${reason === "crashed" ? reason : "was killed"}`, title: finding?.summary };
  const [cell, now] = [cells?.at(-1), kernel?.readings.at(-1)];
  const isBusy = cell?.state === "running";
  const text = dotted(
    isBusy
      ? `cell ${cell.execution_count}, ${formatTime(Math.floor(cell.seconds))}`
      : job.state === "running" && "idle",
    isBusy && cell.hot_lines[0] && `mostly in ${placeText(cell.hot_lines[0])}`,
    now && job.state === "running" && `${now.cores.toFixed(1)} cores \u00b7 ${formatBytes(now.memory_bytes)}`,
    reason,
  );
  return {
    text,
    title: finding?.summary,
    classes: !finding ? "" : isAlarm(finding.reason) ? "wl-alarm" : "wl-troubled",
  };
}
