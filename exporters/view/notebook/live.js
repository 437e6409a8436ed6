// A kernel's live view in a notebook, and the route on Jupyter's server that feeds it while the kernel is busy or dead.
import { element } from "../dom.js";
import { JobView } from "../view.js";

const POLL_MILLISECONDS = 500;
const SILENT_MILLISECONDS = 3000;

/** @typedef {import("../report.js").Report} Report */
/**
 * @typedef {object} Answer
 * @property {Report[]} [reports] the job's, and that of the last job that it started
 * @property {Record<string, string>} [summary] by media type
 * @property {boolean} [ended] with a summary: it will not change any more
 * @property {boolean} [gone] nothing is known of it any more
 * @property {string} [error]
 */

export const jupyterConfig = () => JSON.parse(document.getElementById("jupyter-config-data")?.textContent ?? "{}");

/**
 * @param {Record<string, string>} query a socket and a job, or a kernel
 * @returns {Promise<Answer>}
 */
export async function askServer(query) {
  const { baseUrl, token } = jupyterConfig();
  const headers = new Headers({ "X-XSRFToken": /\b_xsrf=([^;]*)/.exec(document.cookie)?.[1] ?? "" });
  if (token) headers.set("Authorization", `token ${token}`);
  try {
    const address = `${baseUrl}waitline/reports?${new URLSearchParams(query)}`;
    return await (await fetch(address, { headers, signal: AbortSignal.timeout(10_000) })).json();
  } catch (error) {
    return { error: String(error) };
  }
}

/** @param {Answer} answer */
export const isFinal = ({ gone, ended, reports }) =>
  Boolean(gone || ended || (reports && reports[0].job.state !== "running"));

/**
 * Takes steps until one returns false, or the function that it returns is called.
 * @param {() => Promise<boolean>} step
 */
export function repeat(step) {
  let wanted = true;
  const next = async () => wanted && (await step()) && setTimeout(next, POLL_MILLISECONDS);
  next();
  return () => {
    wanted = false;
  };
}

export class LiveView {
  #views = [new JobView(), new JobView()];
  #notice = Object.assign(element("p", "wl-quiet", "Waiting for Waitline\u2026"), { role: "status" });
  #jobs = element("div", "wl-stacked", ...this.#views.map((view) => view.root));
  #heard = Infinity;
  root = element("div", "waitline wl-widget", this.#notice, this.#jobs);

  /**
   * @param {Answer} answer
   * @param {string} whenGone
   */
  show(
    answer,
    whenGone = "Watching has ended, with a restart or the end of the kernel. The summary is what was saved.",
  ) {
    const { reports, gone } = answer;
    if (!reports && !gone) return this.tellAge();
    this.#heard = isFinal(answer) ? Infinity : Date.now();
    this.#notice.textContent = gone ? whenGone : "";
    this.#jobs.classList.remove("wl-stale");
    for (const [index, view] of this.#views.entries()) {
      view.root.hidden = !reports?.[index];
      if (reports?.[index]) view.show(reports[index]);
    }
    this.#jobs.classList.toggle("wl-job-first", startedByLastCell(reports ?? []));
  }

  tellAge() {
    if (Date.now() < this.#heard + SILENT_MILLISECONDS) return;
    this.#notice.textContent = "There is no news from Waitline, so these figures are not current.";
    this.#jobs.classList.add("wl-stale");
  }
}

/** @param {Report[]} reports */
export const startedByLastCell = ([kernel, job]) => Boolean(job && kernel.cells?.at(-1)?.jobs.includes(job.job.id));
