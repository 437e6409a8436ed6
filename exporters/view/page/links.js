// Links within the page, and the fields of its address that narrow the list and the rankings.
import { element } from "../dom.js";
import { address } from "./server.js";

export const NARROWING = ["user", "account", "partition", "program", "cause", "node", "since", "until"];
/** What a link to another view or job takes out of the address. */
export const LEAVING = { view: null, job: null, with: null, order_given: null, finding: null };

/**
 * @param {string} text
 * @param {import("./server.js").Changes} changes
 */
export const link = (text, changes) =>
  Object.assign(element("a", "", text), { href: address.with(changes), title: text });

/**
 * @template {HTMLElement} Made
 * @param {boolean} isCurrent
 * @param {Made} made
 */
export const current = (isCurrent, made) => (isCurrent ? Object.assign(made, { ariaCurrent: "true" }) : made);

/**
 * A job whose report is gone has only its row.
 * @param {import("../report.js").JobEntry} job
 */
export const jobLink = (job) =>
  job.report === null
    ? Object.assign(element("span", "", job.id), { title: "Its report is no longer stored." })
    : link(job.id, { ...LEAVING, job: job.report });

/**
 * What narrows the view, each with a link that undoes it.
 * @param {string[]} names
 */
export const narrowings = (names) =>
  element(
    "p",
    "wl-narrowings",
    ...Object.entries(address.pick(names))
      .filter(([name, value]) => value || !["since", "until"].includes(name))
      .map(([name, value]) => link(`${name} ${value || "(none)"} \u00d7`, { [name]: null, after: null })),
  );
