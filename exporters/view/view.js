// One job's report. The web page and the notebook widget both show it.
import { historyCharts, matrixChart } from "./charts.js";
import { Part, element } from "./dom.js";
import { formatBytes, formatCount, formatPercent, formatTime } from "./format.js";
import { CallTree } from "./tree.js";

/**
 * @param {string} value
 * @param {string} label
 */
export const tile = (value, label) =>
  element("div", "wl-tile", element("b", "", value), element("span", "wl-quiet", label));

/**
 * @param {import("./report.js").Finding} finding
 * @param {boolean} running
 */
export function findingCard(finding, running) {
  const hangs = finding.reason === "deadlock" || finding.reason === "stall";
  const cleared = running && !finding.active;
  const facts = [finding.reason.replaceAll("_", " ")];
  if (finding.seconds) facts.push(`${formatTime(finding.seconds)} lost`);
  if (finding.saving_seconds && !hangs)
    facts.push(`a fix could save about ${formatTime(finding.saving_seconds)} of run time`);
  if (finding.cause.called_from) facts.push(`called from ${finding.cause.called_from}`);
  if (cleared) facts.unshift("cleared");
  return element(
    "article",
    `wl-finding${cleared ? " wl-cleared" : hangs ? " wl-hang" : ""}`,
    element("p", "wl-summary", finding.summary),
    ...finding.calls.map((call) => element("p", "wl-call", call.summary)),
    element("p", "", cleared ? "" : finding.advice),
    element("p", "wl-quiet", facts.join(" \u00b7 ")),
  );
}

export class JobView {
  #head = new Part("wl-head");
  #findings = new Part("wl-findings");
  #history = new Part("wl-history");
  #matrix = new Part("wl-matrix");
  #calls = new Part("wl-calls");
  #tree = new CallTree();
  root = element(
    "div",
    "wl-job",
    ...[this.#head, this.#findings, this.#history, this.#matrix, this.#calls].map((part) => part.root),
  );

  /** @param {import("./report.js").Report} report */
  show(report) {
    const { job, efficiency, traffic, notes, findings } = report;
    const running = job.state === "running";
    this.#head.update([job, efficiency, traffic], () => [
      element(
        "div",
        "wl-title",
        element("h1", "", job.program || job.id),
        element(
          "span",
          "wl-quiet",
          `job ${job.id} \u00b7 ${formatCount(job.ranks)} ${job.ranks === 1 ? "rank" : "ranks"} \u00b7 ${job.state} ${running ? "for" : "after"} ${formatTime(job.elapsed_seconds)}`,
        ),
      ),
      tile(formatPercent(efficiency.parallel), "efficiency"),
      tile(formatPercent(efficiency.load_balance), "load balance"),
      tile(formatPercent(efficiency.communication), "communication"),
      tile(formatBytes(traffic.bytes), `in ${formatCount(traffic.messages)} messages`),
    ]);
    this.#findings.update([notes, findings, running], () => {
      const current = findings.filter((finding) => finding.active || !running);
      const cleared = findings.filter((finding) => !current.includes(finding));
      const calm = notes.length
        ? "No finding in what could be seen."
        : running
          ? "Nothing costs much time now."
          : "No finding.";
      return [
        ...notes.map((note) => element("p", "wl-note", note)),
        ...(current.length ? [] : [element("p", "wl-calm", calm)]),
        ...[...current.slice(0, 5), ...cleared.slice(0, 2)].map((finding) => findingCard(finding, running)),
      ];
    });
    this.#history.update(report.history, () => historyCharts(report));
    this.#matrix.update(report.matrix, () => matrixChart(report));
    this.#calls.update(report.call_tree, () => this.#tree.draw(report.call_tree));
  }
}
