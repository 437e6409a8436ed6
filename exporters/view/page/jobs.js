// The list of running, ended and stored jobs. The server sorts and searches, and the address says how.
import { isAlarm } from "../cards.js";
import { element, keyed } from "../dom.js";
import { coreTimeColumn, formatCount, formatDate, formatPercent, formatTime, shortName } from "../format.js";
import { Part } from "../part.js";
import { LEAVING, NARROWING, current, jobLink, link, narrowings } from "./links.js";
import { address } from "./server.js";

const TYPING_MILLISECONDS = 200;

/** @typedef {import("../report.js").JobEntry} JobEntry */

/** Each has its title, its field, and the order that the first click gives. */
const JOB_COLUMNS = [
  ["Job", "id", "desc"],
  ["Name", "name", "asc"],
  ["Program", "program", "asc"],
  ["User", "user", "asc"],
  ["State", "state", "asc"],
  ["Ended", "ended_at", "desc"],
  ["Length", "elapsed_seconds", "desc"],
  ["Cores", "cores", "desc"],
  ["Efficiency", "efficiency", "asc"],
  ["Lost", "lost_core_seconds", "desc"],
  ["Finding", "reason", "asc"],
  ["Cause", "cause", "asc"],
];

export const listQuery = () => address.pick([...NARROWING, "search", "sort", "order", "after"]);

function columnHeads() {
  const { sort = "ended_at", order = "desc" } = listQuery();
  return JOB_COLUMNS.map(([title, field, first]) => {
    const next = field !== sort ? first : order === "asc" ? "desc" : "asc";
    const head = element("th", `wl-column-${field}`, link(title, { sort: field, order: next, after: null }));
    return field === sort ? Object.assign(head, { ariaSort: `${order}ending` }) : head;
  });
}

/**
 * @param {JobEntry} job
 * @param {string | null} chosen
 * @param {(seconds: number) => string} coreTime
 */
function jobRow(job, chosen, coreTime) {
  const isChosen = chosen !== null && (job.report === chosen || job.id === chosen);
  const trouble = isAlarm(job.reason) ? "wl-alarm" : job.state === "running" && job.reason ? "wl-troubled" : "";
  /** @type {(Node | string)[]} */
  const contents = [
    element("span", "", jobLink(job), job.array_task ? ` (${job.array_task})` : ""),
    job.name,
    job.program,
    job.user,
    job.state,
    formatDate(job.ended_at),
    formatTime(job.elapsed_seconds),
    formatCount(job.cores),
    job.efficiency === null ? "" : formatPercent(job.efficiency),
    job.lost_core_seconds ? coreTime(job.lost_core_seconds) : "",
    element("span", trouble, job.reason.replaceAll("_", " ")),
    shortName(job.cause),
  ];
  const cells = contents.map((content, index) => {
    const cell = element("td", `wl-column-${JOB_COLUMNS[index][1]}`, content);
    return typeof content === "string" && content ? Object.assign(cell, { title: content }) : cell;
  });
  const comparison =
    chosen && !isChosen && job.report ? link("compare", { ...LEAVING, job: chosen, with: job.report }) : "";
  return keyed(
    `${job.id} ${job.started_at}`,
    current(isChosen, element("tr", "", ...cells.toSpliced(1, 0, element("td", "", comparison)))),
  );
}

export class JobList {
  #search = Object.assign(element("input", ""), { type: "search", placeholder: "Find a job, name, user or cause" });
  #rows = new Part("wl-job-rows");
  #typing = 0;
  root = Object.assign(element("nav", "wl-jobs", this.#search, this.#rows.root), { hidden: true });

  /** @param {() => void} refresh */
  constructor(refresh) {
    this.#search.ariaLabel = this.#search.placeholder;
    this.#search.oninput = () => {
      address.set({ search: this.#search.value || null, after: null });
      clearTimeout(this.#typing);
      this.#typing = setTimeout(refresh, TYPING_MILLISECONDS);
    };
  }

  /** @param {import("../report.js").JobPage} page */
  show(page) {
    const chosen = address.read().get("job");
    const query = listQuery();
    if (this.#search.value !== (query.search ?? "")) this.#search.value = query.search ?? "";
    this.root.hidden = Object.keys(query).length === 0 && page.jobs.every((job) => job.report === chosen);
    this.root.classList.toggle("wl-beside-job", chosen !== null);
    const coreTime = coreTimeColumn(page.jobs.map((job) => job.lost_core_seconds));
    this.#rows.update([page, location.hash], () => [
      narrowings(NARROWING),
      ...page.notes.map((note) => element("p", "wl-note", note)),
      element(
        "div",
        "wl-scroll",
        element(
          "table",
          "",
          element("thead", "", element("tr", "", ...columnHeads().toSpliced(1, 0, element("th", "")))),
          element("tbody", "", ...page.jobs.map((job) => jobRow(job, chosen, coreTime))),
        ),
      ),
      element(
        "p",
        "wl-pages",
        page.jobs.length ? "" : "No job fits.",
        query.after ? link("First page", { after: null }) : "",
        page.next ? link("Next page", { after: page.next }) : "",
      ),
    ]);
  }
}
