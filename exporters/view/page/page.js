// The page at "/", which follows its server, and the saved page, which carries a report with its sources or a comparison.
import { isAlarm } from "../cards.js";
import { element } from "../dom.js";
import { dotted, formatTime } from "../format.js";
import { JobView } from "../view.js";
import { ComparisonView } from "./comparison.js";
import { JobList } from "./jobs.js";
import { Refusal, address, ask } from "./server.js";

const REFRESH_MILLISECONDS = 1000;
const STALE_MILLISECONDS = 4000;
const STORED_EVERY_MILLISECONDS = 15_000;

const jobList = new JobList();
const pageStatus = Object.assign(element("p", "wl-note"), { role: "status" });
const jobView = new JobView((finding) => address.set("finding", String(finding)));
const comparisonView = new ComparisonView();
const shownView = element("main", "");
document.body.append(jobList.root, pageStatus, shownView);

/** @param {import("../report.js").Shown | null} shown */
function display(shown) {
  const root = shown && ("report" in shown ? jobView : comparisonView).root;
  if (shownView.firstChild !== root) shownView.replaceChildren(...(root ? [root] : []));
  document.title = "Waitline";
  if (!shown) return;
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

class LivePage {
  /** @type {import("../report.js").JobEntry[]} */
  #stored = [];
  #storedAt = -Infinity;
  /** @type {import("../report.js").Shown | null} */
  #shown = null;
  #shownFor = "";
  #places = "";
  #progress = "";
  #currentAt = Date.now();
  #failure = "";
  #round = 0;

  /** @returns {import("../report.js").Report[]} */
  get #reports() {
    return !this.#shown ? [] : "report" in this.#shown ? [this.#shown.report] : this.#shown.reports;
  }

  /**
   * @param {string} job
   * @param {string | null} other
   * @returns {Promise<import("../report.js").Shown | null>}
   */
  async #fetch(job, other) {
    if (other !== null) return ask("comparisons", job, other);
    /** @type {import("../report.js").Report | null} */
    const report = await ask("views", job);
    if (!report) return null;
    const places = JSON.stringify([
      job,
      report.findings.map(({ cause, where }) => [cause.file, cause.line, where.line]),
    ]);
    const known = places === this.#places && this.#shown && "report" in this.#shown && this.#shown.sources;
    const sources = known || (await ask("sources", job).catch(() => null));
    if (sources) this.#places = places;
    return { report, sources: sources ?? {} };
  }

  async #list() {
    /** @type {import("../report.js").JobEntry[]} */
    const live = (await ask("jobs")).jobs;
    if (Date.now() > this.#storedAt + STORED_EVERY_MILLISECONDS) {
      this.#stored = (await ask("reports")).reports.filter((/** @type {any} */ job) => job.stored_at).reverse();
      this.#storedAt = Date.now();
    }
    const ids = new Set(live.map((job) => job.id));
    const jobs = [...live, ...this.#stored.filter((job) => !ids.has(job.id))];
    // From now on, the page stays with this job.
    if (!address.read().has("job") && live.length) address.set("job", live[0].id);
    jobList.show(jobs, address.read().get("job"));
    return jobs;
  }

  async refresh() {
    const round = ++this.#round;
    try {
      const jobs = address.read().has("job") ? null : await this.#list();
      const [job, other] = [address.read().get("job"), address.read().get("with")];
      if (this.#shownFor !== JSON.stringify([job, other])) display((this.#shown = null));
      this.#shownFor = JSON.stringify([job, other]);
      const shown = job === null ? null : await this.#fetch(job, other);
      if (round !== this.#round) return;
      display((this.#shown = shown));
      const missing =
        job === null
          ? jobs?.length
            ? "No job runs now."
            : "No job so far."
          : `There is no job ${job}${other ? ` or ${other}` : ""} here.`;
      this.#failure = shown ? "" : missing;
      const progress = JSON.stringify(this.#reports.map((report) => report.job));
      if (progress !== this.#progress) this.#currentAt = Date.now();
      this.#progress = progress;
      if (!jobs) await this.#list();
    } catch (error) {
      const hasEnded = this.#shown && this.#reports.every((report) => report.job.state !== "running");
      const silence = hasEnded ? "" : "Waitline does not answer.";
      if (round === this.#round) this.#failure = error instanceof Refusal ? error.message : silence;
    }
    this.tellAge();
  }

  /** It runs by the clock, since a server that is frozen neither answers nor fails. */
  tellAge() {
    const age = Date.now() - this.#currentAt;
    const isStale = age > STALE_MILLISECONDS && this.#reports.some((report) => report.job.state === "running");
    shownView.classList.toggle("wl-stale", isStale);
    const news = isStale
      ? ` There has been no news for ${formatTime(Math.round(age / 1000))}, so these figures are not current.`
      : "";
    const text = (this.#failure + news).trim();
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
    setTimeout(follow, Math.max(REFRESH_MILLISECONDS - (Date.now() - began), (Date.now() - began) / 2));
  };
  addEventListener("hashchange", () => page.refresh());
  setInterval(() => page.tellAge(), REFRESH_MILLISECONDS);
  follow();
}
