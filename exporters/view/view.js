// One job's report. The web page and the notebook widget both show it.
import { findingCard, tile } from "./cards.js";
import { historyCharts, matrixChart } from "./charts.js";
import { Part, element } from "./dom.js";
import { formatBytes, formatCount, formatPercent, formatTime } from "./format.js";
import { KernelView } from "./kernel.js";
import { breakdownBar, functionTable } from "./profile.js";
import { CallTree } from "./tree.js";

class RanksView {
  #head = new Part("wl-head");
  #breakdown = new Part("wl-breakdown");
  #findings = new Part("wl-findings");
  #functions = new Part("wl-functions");
  #history = new Part("wl-history");
  #matrix = new Part("wl-matrix");
  #calls = new Part("wl-calls");
  #tree = new CallTree();
  root = element(
    "div",
    "wl-job",
    ...[this.#head, this.#breakdown, this.#findings, this.#history, this.#matrix, this.#functions, this.#calls].map(
      (part) => part.root,
    ),
  );

  /** @param {import("./report.js").Report} report */
  show(report) {
    const { job, efficiency, traffic, notes, findings, verdict } = report;
    const running = job.state === "running";
    this.#head.update([job, efficiency, traffic], () => [
      element(
        "div",
        "wl-title",
        element("h1", "", job.program || job.id),
        element(
          "span",
          "wl-quiet",
          `job ${job.id} \u00b7 ${formatCount(job.ranks)} ${job.ranks === 1 ? "rank" : "ranks"} \u00b7 ${job.state === "lost" ? "lost from sight" : job.state} ${running ? "for" : "after"} ${formatTime(job.elapsed_seconds)}`,
        ),
      ),
      tile(formatPercent(efficiency.parallel), "efficiency"),
      tile(formatPercent(efficiency.load_balance), "load balance"),
      tile(formatPercent(efficiency.communication), "communication"),
      ...(efficiency.threads === null ? [] : [tile(formatPercent(efficiency.threads), `on ${job.threads} threads`)]),
      tile(formatBytes(traffic.bytes), `in ${formatCount(traffic.messages)} messages`),
    ]);
    this.#findings.update([notes, findings, verdict, running], () => {
      const current = findings.filter((finding) => finding.active || !running);
      const cleared = findings.filter((finding) => !current.includes(finding));
      return [
        ...notes.map((note) => element("p", "wl-note", note)),
        ...(current.length ? [] : [element("p", verdict.calm ? "wl-calm" : "wl-note", verdict.text)]),
        ...[...current.slice(0, 5), ...cleared.slice(0, 2)].map((finding) => findingCard(finding, running)),
      ];
    });
    this.#breakdown.update([report.breakdown, report.io], () => breakdownBar(report));
    this.#functions.update([report.profile, report.profile_caveat], () => functionTable(report));
    this.#history.update(report.history, () => historyCharts(report));
    this.#matrix.update(report.matrix, () => matrixChart(report));
    this.#calls.update(report.call_tree, () => this.#tree.draw(report.call_tree));
  }
}

export class JobView {
  #ranks = new RanksView();
  #kernel = new KernelView();
  root = element("div", "");

  /** @param {import("./report.js").Report} report */
  show(report) {
    const { kernel, cells } = report;
    const view = kernel && cells ? this.#kernel : this.#ranks;
    if (this.root.firstChild !== view.root) this.root.replaceChildren(view.root);
    if (kernel && cells) this.#kernel.show(report, kernel, cells);
    else this.#ranks.show(report);
  }
}
