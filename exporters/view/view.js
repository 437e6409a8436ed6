// One job's report. The web page and the notebook widget both show it.
import { findingCard, tile } from "./cards.js";
import { courseCharts, fileTable, functionsOverTime, gpuTables } from "./course.js";
import { button, element } from "./dom.js";
import { evidenceOf } from "./evidence.js";
import { flameGraph } from "./flame.js";
import { counted, dotted, formatBytes, formatDate, formatPercent, formatTime, isSingle } from "./format.js";
import { KernelView } from "./kernel.js";
import { historyCharts, matrixChart, rankFacts } from "./overview.js";
import { Part } from "./part.js";
import { breakdownBar, functionTable, memberTable, ownLineTable } from "./profile.js";
import { CallTree, linked } from "./tree.js";

const FINDINGS_SHOWN = 5;

/** @typedef {import("./report.js").Report} Report */

/** @param {Report} report */
function heading({ job, efficiency, traffic }) {
  const state = `${job.state === "lost" ? "lost from sight" : job.state} ${job.state === "running" ? "for" : "after"}`;
  const facts = dotted(
    `job ${job.id}`,
    job.user,
    formatDate(job.started_at),
    !isSingle(job) && counted(job.ranks, job.type === "program" ? "task" : "rank"),
    `${state} ${formatTime(job.elapsed_seconds)}`,
  );
  const ofRanks = [
    tile(formatPercent(efficiency.overall ?? efficiency.parallel), "efficiency"),
    tile(formatPercent(efficiency.load_balance), "load balance"),
    tile(formatPercent(efficiency.communication), "communication"),
  ];
  return [
    element("div", "wl-title", element("h1", "", job.program || job.id), element("span", "wl-quiet", facts)),
    ...(isSingle(job) || job.type === "program" ? [] : ofRanks),
    ...(typeof efficiency.threads === "number"
      ? [tile(formatPercent(efficiency.threads), `on ${job.threads} threads`)]
      : []),
    ...(traffic.messages ? [tile(formatBytes(traffic.bytes), `in ${counted(traffic.messages, "message")}`)] : []),
  ];
}

/**
 * @param {import("./report.js").Finding | undefined} finding
 * @param {string} query
 * @returns {import("./report.js").Focus}
 */
function focusOn(finding, query) {
  const parts = (finding?.cause.parts ?? []).filter((part) => part.seconds >= 0.1 * (finding?.seconds ?? 0));
  const causes = new Set([finding?.cause.function, ...parts.map((part) => part.function)]);
  const places = [finding?.where, ...(finding?.calls ?? []).map(({ call, where }) => ({ ...where, call }))];
  /** @type {import("./report.js").Focus} */
  const focus = {
    query,
    isCause: (name) => causes.has(name),
    isSought: (name, { file, line }) => {
      const place = `${file.split("/").pop()}:${line}`.toLowerCase();
      // Line 10 is not line 100.
      return /:\d+$/.test(query)
        ? `${name.toLowerCase()} ${place}`.endsWith(query)
        : query !== "" && `${name.toLowerCase()} ${place}`.replace(/\d+$/, "").includes(query);
    },
    has: ({ name, file, line }) =>
      query
        ? focus.isSought(name, { file, line })
        : causes.has(name) ||
          places.some((place) => place?.call === name && place.line === line && place.file === file),
  };
  return focus;
}

class RanksView {
  #head = new Part("wl-head");
  #breakdown = new Part("wl-breakdown");
  #findings = new Part("wl-findings");
  #history = new Part("wl-history");
  #matrix = new Part("wl-matrix");
  #course = new Part("wl-course");
  #gpus = new Part("wl-gpus");
  #overTime = new Part("wl-over-time");
  #files = new Part("wl-files");
  /** @type {number[]} */
  #clicked = [];
  #members = new Part("wl-members");
  #ownLines = new Part("wl-own-lines");
  #search = Object.assign(element("input", ""), { type: "search" });
  #found = element("p", "wl-found");
  #flames = new Part("wl-flame-graph");
  #functions = new Part("wl-functions");
  #calls = new Part("wl-calls");
  #tree = new CallTree(() => this.#draw());
  #widest = "";
  #showsAll = { findings: false, functions: false };
  #finding = 0;
  #tell;
  /** @type {[Report, import("./report.js").Sources] | undefined} */
  #shown;
  root = element(
    "div",
    "wl-job",
    ...[this.#head, this.#breakdown, this.#findings, this.#history, this.#matrix].map((part) => part.root),
    ...[this.#course, this.#gpus, this.#overTime, this.#files, this.#members, this.#ownLines].map((part) => part.root),
    element("section", "wl-search", this.#search, this.#found),
    ...[this.#flames, this.#functions, this.#calls].map((part) => part.root),
  );

  /** @param {(finding: number) => void} tell */
  constructor(tell) {
    this.#tell = tell;
    this.#search.oninput = () => {
      this.#tree.reopen();
      this.#draw();
    };
  }

  /** @param {number} finding its id, or 0 for the first */
  choose(finding) {
    if (finding === this.#finding) return;
    this.#finding = finding;
    this.#widest = "";
    this.#tree.reopen();
    this.#draw();
  }

  /**
   * @param {Report} report
   * @param {import("./report.js").Sources} sources
   */
  show(report, sources) {
    // Reports of earlier releases lack these.
    const earlier = { breakdown: {}, profile: [], profile_caveat: "", verdict: { text: "No finding.", calm: true } };
    this.#shown = [{ ...earlier, ...report }, sources];
    this.#draw();
  }

  /** @param {"findings" | "functions"} list */
  #showAll(list) {
    return this.#showsAll[list]
      ? null
      : () => {
          this.#showsAll[list] = true;
          this.#draw();
        };
  }

  /**
   * Returns the chosen one.
   * @param {Report} report
   * @param {import("./report.js").Sources} sources
   */
  #drawFindings({ job, notes, findings, verdict }, sources) {
    const running = job.state === "running";
    const current = findings.filter((finding) => finding.active || !running);
    const all = [...current, ...findings.filter((finding) => !current.includes(finding))];
    const chosen = all.find((finding) => finding.id === this.#finding) ?? current.at(0);
    const showAll = this.#showAll("findings");
    const shown = all.filter((finding, index) => !showAll || index < FINDINGS_SHOWN || finding === chosen);
    const card = (/** @type {import("./report.js").Finding} */ finding) =>
      findingCard(finding, running, {
        choose: () => {
          this.choose(finding.id);
          this.#tell(finding.id);
        },
        details: finding === chosen ? evidenceOf(finding, sources, isSingle(job)) : null,
      });
    const isGone = this.#finding !== 0 && chosen?.id !== this.#finding;
    this.#findings.update([notes, shown, all.length, verdict, running, chosen?.id, isGone, sources], () => [
      ...notes.map((note) => element("p", "wl-note", note)),
      ...(isGone ? [element("p", "wl-note", `This job has no finding ${this.#finding} now.`)] : []),
      ...(current.length ? [] : [element("p", verdict.calm ? "wl-calm" : "wl-note", verdict.text)]),
      ...shown.map(card),
      ...(showAll && shown.length < all.length
        ? [button("wl-link", showAll, `Show ${counted(all.length - shown.length, "more finding")}`)]
        : []),
    ]);
    return chosen;
  }

  #draw() {
    if (!this.#shown) return;
    const [report, sources] = this.#shown;
    const finding = this.#drawFindings(report, sources);
    const isPlain = isSingle(report.job);
    this.#search.placeholder = this.#search.ariaLabel = `Find a function${isPlain ? " or file" : ", file or rank"}`;
    const typed = this.#search.value.trim().toLowerCase();
    const rank = Number(/^(?:rank )?(\d+)$/.exec(typed)?.[1] ?? NaN);
    const isRank = rank < report.job.ranks && !isPlain;
    const focus = focusOn(finding, isRank ? "" : typed);
    const inFocus = [focus.query, finding?.cause, finding?.where, finding?.calls];
    const marks = {
      spells: finding?.spells ?? [],
      causing: finding?.causing_ranks ?? [],
      waiting: finding?.waiting_ranks ?? [],
      sought: isRank ? [rank] : [],
    };
    const nodes = linked(report.call_tree);
    const matches = nodes.filter(focus.has).length;
    const functions = report.profile.filter((entry) =>
      entry.lines.some((line) => focus.isSought(entry.function, line)),
    );
    const where = matches || !functions.length ? counted(matches, "call path") : counted(functions.length, "function");
    this.#found.textContent = isRank ? rankFacts(report, rank) : typed && `Found in ${where}.`;
    const widen = (/** @type {string} */ key) => {
      this.#widest = key;
      this.#draw();
    };
    this.#head.update([report.job, report.efficiency, report.traffic], () => heading(report));
    this.#breakdown.update([report.breakdown, report.io], () => breakdownBar(report));
    this.#history.update([report.history, marks], () => historyCharts(report, marks));
    this.#matrix.update([report.matrix, marks], () => matrixChart(report, marks));
    this.#course.update([report.steps, report.memory, report.gpus, report.allocation], () => courseCharts(report));
    this.#gpus.update([report.gpus, report.gpu_waits], () => gpuTables(report));
    this.#overTime.update([report.profile_over_time, this.#clicked], () =>
      functionsOverTime(report, this.#clicked, (clicked) => {
        this.#clicked = clicked;
        this.#draw();
      }),
    );
    this.#files.update([report.files], () => fileTable(report));
    this.#members.update([report.members], () => memberTable(report));
    this.#ownLines.update([report.own_lines], () => ownLineTable(report));
    this.#flames.update([report.call_tree, inFocus, this.#widest], () => flameGraph(nodes, focus, this.#widest, widen));
    this.#functions.update([report.profile, report.profile_caveat, inFocus, this.#showsAll], () =>
      functionTable(report, focus, this.#showAll("functions")),
    );
    this.#calls.update([report.call_tree, inFocus, this.#tree.state], () => this.#tree.draw(nodes, focus, isPlain));
  }
}

export class JobView {
  /** @type {RanksView | KernelView | undefined} */
  #view;
  #job = "";
  #tell;
  root = element("div", "wl-view");

  /** @param {(finding: number) => void} [tell] hears of each finding that the reader chooses */
  constructor(tell = () => {}) {
    this.#tell = tell;
  }

  /**
   * @param {Report} report
   * @param {import("./report.js").Sources} [sources]
   */
  show(report, sources = {}) {
    const { job, kernel, cells } = report;
    // Nothing of one job may stay under another's title.
    const identity = `${job.id} ${Boolean(kernel)}`;
    if (!this.#view || this.#job !== identity) {
      this.#job = identity;
      this.#view = kernel ? new KernelView() : new RanksView(this.#tell);
      this.root.replaceChildren(this.#view.root);
    }
    if (this.#view instanceof RanksView) this.#view.show(report, sources);
    else if (kernel) this.#view.show(report, kernel, cells ?? []);
  }

  /** @param {number} finding its id, or 0 for the first */
  choose(finding) {
    if (this.#view instanceof RanksView) this.#view.choose(finding);
  }
}
