// The page at "/", which follows its server, and the saved page, which carries its report.
import { Part, element } from "./dom.js";
import { formatPercent } from "./format.js";
import { JobView } from "./view.js";

const REFRESH_MILLISECONDS = 1000;

const jobList = new Part("wl-jobs");
const pageStatus = element("p", "wl-note");
const jobView = new JobView();
document.body.append(jobList.root, pageStatus, jobView.root);

// The token comes after "#", which no browser sends or logs. It is then kept for this tab alone.
function accessToken() {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (fields.has("token")) {
    sessionStorage.setItem("waitline-token", fields.get("token") ?? "");
    fields.delete("token");
    history.replaceState(null, "", `#${fields}`);
  }
  return sessionStorage.getItem("waitline-token");
}

class NeedsToken extends Error {}

/** @param {string} path */
async function ask(path) {
  const token = accessToken();
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(30_000) });
  if (response.status === 401) throw new NeedsToken();
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return response.json();
}

/**
 * @param {import("./report.js").JobEntry} job
 * @param {boolean} chosen
 */
function jobLink(job, chosen) {
  const state = job.state === "running" ? formatPercent(job.efficiency.parallel) : job.state;
  const troubled = job.state === "running" && job.active_findings;
  const link = element("a", troubled ? "wl-troubled" : "", `${job.program} ${job.id} \u00b7 ${state}`);
  link.href = `#${new URLSearchParams({ job: job.id })}`;
  if (chosen) link.setAttribute("aria-current", "true");
  return link;
}

async function refresh() {
  try {
    /** @type {import("./report.js").JobEntry[]} */
    const jobs = (await ask("api/v1/jobs")).jobs;
    const wanted = new URLSearchParams(location.hash.slice(1)).get("job");
    const chosen = wanted === null ? jobs[0] : jobs.find((job) => job.id === wanted);
    jobList.update([jobs, wanted], () =>
      jobs.length > 1 || !chosen ? jobs.map((job) => jobLink(job, job === chosen)) : [],
    );
    if (chosen) jobView.show(await ask(`api/v1/views/${encodeURIComponent(chosen.id)}`));
    jobView.root.hidden = !chosen;
    pageStatus.textContent = chosen ? "" : wanted === null ? "No job so far." : `There is no job ${wanted} here.`;
  } catch (error) {
    pageStatus.textContent =
      error instanceof NeedsToken
        ? "This Waitline needs its token. Add #token=... to the address."
        : "Waitline does not answer, so its job may have ended. This is the last that was seen.";
  }
}

async function follow() {
  if (!document.hidden) await refresh();
  setTimeout(follow, REFRESH_MILLISECONDS);
}

const savedReport = JSON.parse(document.getElementById("saved")?.textContent ?? "null");
if (savedReport) {
  jobView.show(savedReport);
} else {
  addEventListener("hashchange", refresh);
  follow();
}
