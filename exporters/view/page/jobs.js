// The list of running, ended and stored jobs.
import { isAlarm } from "../cards.js";
import { button, element, keyed, table } from "../dom.js";
import { counted, formatCount, formatDate, formatPercent } from "../format.js";
import { Part } from "../part.js";

const JOBS_SHOWN = 100;

/** @typedef {import("../report.js").JobEntry} JobEntry */

/**
 * @param {string} text
 * @param {Record<string, string>} fields
 */
const link = (text, fields) =>
  Object.assign(element("a", "", text), { href: `#${new URLSearchParams(fields)}`, title: text });

/**
 * @param {JobEntry} job
 * @param {string | null} chosen
 */
function jobRow(job, chosen) {
  const isRunning = job.state === "running";
  const trouble = isAlarm(job.first_reason) ? "wl-alarm" : isRunning && job.first_reason ? "wl-troubled" : "";
  const row = element(
    "tr",
    "",
    element("td", "wl-name", link(`${job.program ?? ""} ${job.id}`.trim(), { job: job.id })),
    element("td", trouble, job.first_reason?.replaceAll("_", " ") ?? ""),
    ...[job.state ?? "stored", job.user, formatDate(job.started_at ?? job.stored_at)].map((text) =>
      element("td", "", text),
    ),
    element("td", "", job.ranks ? formatCount(job.ranks) : ""),
    element(
      "td",
      "",
      job.efficiency?.parallel && (job.type === "mpi" || Number(job.ranks) > 1)
        ? formatPercent(job.efficiency.overall ?? job.efficiency.parallel)
        : "",
    ),
    element("td", "", chosen && chosen !== job.id ? link("compare", { job: chosen, with: job.id }) : ""),
  );
  if (job.id === chosen) row.ariaCurrent = "true";
  return keyed(job.id, row);
}

export class JobList {
  #search = Object.assign(element("input", ""), { type: "search", placeholder: "Find a job, user or finding" });
  #rows = new Part("wl-job-rows");
  #most = JOBS_SHOWN;
  /** @type {JobEntry[]} */
  #jobs = [];
  /** @type {string | null} */
  #chosen = null;
  root = Object.assign(element("nav", "wl-jobs", this.#search, this.#rows.root), { hidden: true });

  constructor() {
    this.#search.ariaLabel = this.#search.placeholder;
    this.#search.oninput = () => this.show(this.#jobs, this.#chosen);
  }

  /**
   * @param {JobEntry[]} jobs
   * @param {string | null} chosen
   */
  show(jobs, chosen) {
    [this.#jobs, this.#chosen] = [jobs, chosen];
    this.root.hidden = jobs.every((job) => job.id === chosen);
    const words = this.#search.value.toLowerCase().split(/\s+/);
    const found = jobs.filter(({ id, program, name, user, state, first_reason: reason }) => {
      const text = [id, program, name, user, state ?? "stored", reason].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const shown = found.slice(0, this.#most);
    const showMore = () => {
      this.#most += 5 * JOBS_SHOWN;
      this.show(this.#jobs, this.#chosen);
    };
    this.#rows.update([shown, found.length, chosen], () => [
      table(
        "",
        [counted(found.length, "job"), "Finding", "State", "User", "Date", "Ranks", "Efficiency", ""],
        shown.map((job) => jobRow(job, chosen)),
      ),
      ...(shown.length < found.length ? [button("wl-link", showMore, "Show more")] : []),
    ]);
  }
}
