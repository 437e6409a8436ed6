// The notebook widget. It asks Jupyter's server, so that it stays live while the kernel is busy or dead.
// Where that has no route for it, the kernel sends the reports instead.
import { element } from "./dom.js";
import { JobView } from "./view.js";

const POLL_MILLISECONDS = 500;
const GIVE_UP_AFTER_FAILURES = 240;

/** @typedef {import("./report.js").Report} Report */
/**
 * @typedef {object} Model
 * @property {(name: string) => string} get
 * @property {(event: string, handle: (reports: { reports: Report[] }) => void) => void} on
 * @property {(message: object) => void} send
 */

/**
 * @param {string} socket
 * @param {string} job
 * @returns {Promise<Report[]>} the job's, and that of the last MPI job that it started
 */
async function askServer(socket, job) {
  const config = JSON.parse(document.getElementById("jupyter-config-data")?.textContent ?? "{}");
  if (!config.baseUrl || !socket) throw new Error("there is no server to ask");
  const response = await fetch(`${config.baseUrl}waitline/reports?${new URLSearchParams({ socket, job })}`, {
    headers: config.token ? { Authorization: `token ${config.token}` } : {},
    signal: AbortSignal.timeout(10_000),
  });
  const { reports, error } = await response.json();
  if (!reports) throw new Error(error);
  return reports;
}

/** @param {{ model: Model, el: HTMLElement }} context */
function render({ model, el }) {
  const views = [new JobView(), new JobView()];
  const notice = element("p", "wl-quiet", "Waiting for Waitline\u2026");
  el.append(element("div", "waitline wl-widget", notice, ...views.map((view) => view.root)));
  let wanted = true;
  let served = false;
  let failures = 0;

  const show = (/** @type {Report[]} */ reports) => {
    notice.textContent = "";
    for (const [index, view] of views.entries()) {
      view.root.hidden = !reports[index];
      if (reports[index]) view.show(reports[index]);
    }
    wanted &&= reports[0].job.state === "running";
  };
  const poll = async () => {
    try {
      show(await askServer(model.get("socket"), model.get("job")));
      if (!served) model.send({ served: true });
      served = true;
      failures = 0;
    } catch {
      if (served) notice.textContent = "Waitline does not answer. This is the last that was seen.";
      wanted &&= ++failures < (served ? GIVE_UP_AFTER_FAILURES : 3);
    }
    if (wanted) setTimeout(poll, POLL_MILLISECONDS);
  };
  model.on("msg:custom", ({ reports }) => served || show(reports));
  poll();
  return () => {
    wanted = false;
  };
}

export default { render };
