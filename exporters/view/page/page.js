// The page at "/", which follows its server, and the saved page, which carries a report with its sources or a comparison.
import { isAlarm } from "../cards.js";
import { button, element } from "../dom.js";
import { dotted, formatTime } from "../format.js";
import { Part } from "../part.js";
import { JobView } from "../view.js";
import { ComparisonView } from "./comparison.js";
import { JobList, listQuery } from "./jobs.js";
import { LEAVING, current, link } from "./links.js";
import { Refusal, Silence, TokenRefusal, address, ask, keepToken, takeToken } from "./server.js";
import { WasteView, wasteQuery } from "./waste.js";

const REFRESH_MILLISECONDS = 1000;
/** So that a tab which is left open does not miss a short job. */
const SILENT_REFRESH_MILLISECONDS = 200;
const STALE_MILLISECONDS = 4000;
/** The list and the rankings may go through a million jobs, so an open page takes only this share of the server's time. */
const SHARE_FOR_INDEX = 0.05;

const pageStatus = Object.assign(element("p", "wl-note"), { role: "status" });
const jobView = new JobView((finding) => address.set({ finding: String(finding) }));
const comparisonView = new ComparisonView();
const wasteView = new WasteView();
const shownView = element("main", "");
document.body.append(pageStatus, shownView);

/** @param {import("../report.js").Shown | null} shown */
function display(shown) {
  const root = shown && ("report" in shown ? jobView : "rows" in shown ? wasteView : comparisonView).root;
  if (shownView.firstChild !== root) shownView.replaceChildren(...(root ? [root] : []));
  document.title = "Waitline";
  if (!shown) return;
  if ("rows" in shown) return wasteView.show(shown);
  if (!("report" in shown)) {
    document.title = dotted(shown.reports.map(({ job }) => job.id).join(" and "), "Waitline");
    return comparisonView.show(shown);
  }
  const { job, findings } = shown.report;
  jobView.show(shown.report, shown.sources);
  jobView.choose(Number(address.read().get("finding")) || 0);
  const alarm = findings.find((finding) => finding.active && isAlarm(finding.reason))?.reason;
  document.title = dotted(alarm?.replaceAll("_", " "), `${job.program} ${job.id}`, job.state, "Waitline");
}

/** An answer of the index, which is asked for again only when the question changes or its time has come. */
class IndexAnswer {
  #question = "";
  #dueAt = 0;
  /** @type {any} */
  #answer = null;

  /**
   * @param {string} route
   * @param {Record<string, string>} query
   * @param {boolean} [mayBeOld]
   */
  async get(route, query, mayBeOld = true) {
    const [question, began] = [JSON.stringify([route, query]), Date.now()];
    if (mayBeOld && question === this.#question && began < this.#dueAt) return this.#answer;
    const answer = await ask([route], query);
    [this.#question, this.#answer, this.#dueAt] = [question, answer, began + (Date.now() - began) / SHARE_FOR_INDEX];
    return answer;
  }
}

/** @param {() => void} refresh */
function tokenForm(refresh) {
  const field = Object.assign(element("input", ""), { type: "password", placeholder: "Token", ariaLabel: "Token" });
  const use = () => {
    keepToken(field.value);
    field.value = "";
    refresh();
  };
  field.addEventListener("keydown", (event) => event.key === "Enter" && use());
  return Object.assign(element("p", "wl-token", field, button("wl-link", use, "Use it")), { hidden: true });
}

class LivePage {
  #tabs = new Part("wl-tabs");
  #jobList = new JobList(() => this.refresh());
  #tokenForm = tokenForm(() => this.refresh());
  #index = new IndexAnswer();
  /** @type {import("../report.js").Shown | null} */
  #shown = null;
  #shownFor = "";
  #places = "";
  #progress = "";
  #currentAt = Date.now();
  #answeredAt = Date.now();
  #failure = "";
  #isService = false;
  #server = "";
  isSilent = false;
  #round = 0;

  constructor() {
    document.body.prepend(this.#tabs.root, this.#jobList.root);
    pageStatus.after(this.#tokenForm);
  }

  /** @returns {import("../report.js").Report[]} */
  get #reports() {
    const shown = this.#shown;
    return !shown || "rows" in shown ? [] : "report" in shown ? [shown.report] : shown.reports;
  }

  /**
   * @param {string} job
   * @param {string} other
   * @returns {Promise<import("../report.js").Compared | null>}
   */
  async #fetchComparison(job, other) {
    /** @type {import("../report.js").Compared | null} */
    const compared = await ask(["comparisons", job, other]);
    if (!compared) return null;
    const [first, second] = compared.reports.map((report) => report.job.started_at ?? 0);
    if (first > second && !address.read().has("order_given")) return this.#fetchComparison(other, job);
    return { ...compared, swap: { job: other, with: job, order_given: "" } };
  }

  /**
   * @param {string} job
   * @returns {Promise<import("../report.js").Shown | null>}
   */
  async #fetchJob(job) {
    /** @type {import("../report.js").Report | null} */
    const report = await ask(["views", job]);
    if (!report) return null;
    const places = JSON.stringify([
      job,
      report.findings.map(({ cause, where, calls }) => [cause.file, cause.line, where.line, calls.length]),
    ]);
    const known = places === this.#places && this.#shown && "report" in this.#shown && this.#shown.sources;
    const sources = known || (await ask(["sources", job]).catch(() => null));
    if (sources) this.#places = places;
    return { report, sources: sources ?? {} };
  }

  /** @param {number} round */
  async #list(round) {
    /** @type {import("../report.js").JobPage} */
    const page = await this.#index.get("list", listQuery(), this.#isService);
    if (round !== this.#round) return "";
    this.#isService = page.is_service;
    // From now on, the page stays with this job.
    const [first] = page.jobs;
    if (address.read().size === 0 && first?.report && (page.jobs.length === 1 || !page.is_service))
      address.set({ job: first.report });
    // The next `waitline run` has taken the port.
    if (first?.report && !page.is_service && this.#server && this.#server !== page.server)
      address.set({ ...LEAVING, job: first.report });
    if (first) this.#server = page.server;
    this.#jobList.show(page);
    return this.#jobList.root.hidden && !first ? "No job so far." : "";
  }

  /**
   * Returns what to say if there is nothing to show.
   * @param {number} round
   */
  async #show(round) {
    const { view, job, with: other } = address.pick(["view", "job", "with"]);
    const wanted = JSON.stringify([view, job, other]);
    if (this.#shownFor !== wanted) display((this.#shown = null));
    this.#shownFor = wanted;
    if (view !== "waste" && job === undefined) return "";
    const shown = await (view === "waste"
      ? this.#index.get("waste", wasteQuery())
      : other === undefined
        ? this.#fetchJob(job)
        : this.#fetchComparison(job, other));
    // The last result stays until another takes its place.
    if (round !== this.#round || (!shown && this.#shown && !this.#isService)) return "";
    display((this.#shown = shown));
    const progress = JSON.stringify(this.#reports.map((report) => report.job));
    if (progress !== this.#progress) this.#currentAt = Date.now();
    this.#progress = progress;
    return shown ? "" : `There is no job ${job}${other ? ` or ${other}` : ""} here.`;
  }

  async refresh() {
    const round = ++this.#round;
    takeToken();
    const ranks = address.read().get("view") === "waste";
    if (ranks) this.#jobList.root.hidden = true;
    const listing = ranks ? Promise.resolve("") : this.#list(round);
    // Neither waits for the other or fails with it, unless the list may choose the job.
    const showing =
      address.read().size === 0 || (this.#server && !this.#isService)
        ? listing.then(() => this.#show(round))
        : this.#show(round);
    const results = await Promise.allSettled([showing, listing]);
    if (round !== this.#round) return;
    const errors = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
    this.isSilent = errors.some((error) => error instanceof Silence);
    // A `waitline run` ends with its job, which is no failure.
    const isOver = !this.#isService && this.#shown && this.#reports.every((report) => report.job.state !== "running");
    const sentences = results.map((result) => {
      if (result.status === "fulfilled") return result.value;
      if (result.reason instanceof Silence) return isOver ? "" : "Waitline does not answer.";
      return result.reason instanceof Refusal ? result.reason.message : `The page cannot show this: ${result.reason}`;
    });
    this.#failure = [...new Set(sentences)].join(" ");
    this.#tokenForm.hidden = !errors.some((error) => error instanceof TokenRefusal);
    this.#answeredAt = Date.now();
    this.#showTabs(ranks);
    this.tellAge();
  }

  /** @param {boolean} ranks */
  #showTabs(ranks) {
    const hasJob = address.read().has("job");
    this.#tabs.update([location.hash, this.#isService, this.#jobList.root.hidden], () =>
      this.#isService || ranks || !this.#jobList.root.hidden
        ? [
            current(!ranks && !hasJob, link("Jobs", { ...LEAVING, view: "jobs" })),
            current(ranks, link("Lost core time", { ...LEAVING, view: "waste", after: null })),
          ]
        : [],
    );
  }

  /** It runs by the clock, since a server that is frozen neither answers nor fails. */
  tellAge() {
    const age = Date.now() - this.#currentAt;
    const isStale = age > STALE_MILLISECONDS && this.#reports.some((report) => report.job.state === "running");
    shownView.classList.toggle("wl-stale", isStale);
    const isFrozen = !document.hidden && Date.now() - this.#answeredAt > STALE_MILLISECONDS;
    const news = isStale
      ? ` There has been no news for ${formatTime(Math.round(age / 1000))}, so these figures are not current.`
      : "";
    const text = ((this.#failure.trim() || (isFrozen && !isStale ? "Waitline does not answer." : "")) + news).trim();
    if (pageStatus.textContent !== text) pageStatus.textContent = text;
  }
}

const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "null");
if (saved) {
  addEventListener("hashchange", () => display(saved));
  display(saved);
} else {
  const page = new LivePage();
  // Also in a hidden tab, whose title may be all that the reader sees, and which would miss the job's end.
  const follow = async () => {
    const began = Date.now();
    await page.refresh();
    const period = page.isSilent ? SILENT_REFRESH_MILLISECONDS : REFRESH_MILLISECONDS;
    setTimeout(follow, Math.max(period - (Date.now() - began), (Date.now() - began) / 2));
  };
  addEventListener("hashchange", () => page.refresh());
  setInterval(() => page.tellAge(), REFRESH_MILLISECONDS);
  follow();
}
