// The rankings of lost core time and GPU time, and the slow nodes.
import { tile } from "../cards.js";
import { button, element, keyed, shape, table } from "../dom.js";
import { coreTimeColumn, counted, formatCount, formatDate, formatPercent } from "../format.js";
import { Part } from "../part.js";
import { LEAVING, NARROWING, current, jobLink, link, narrowings } from "./links.js";
import { Refusal, address, request } from "./server.js";

const RANKINGS = ["job", "user", "account", "program", "cause", "node"];
const SPANS = { "1d": "day", "7d": "week", "30d": "month", "1y": "year", "": "all" };

/** @typedef {import("../report.js").Waste} Waste */

/** @returns {Record<string, string>} */
export const wasteQuery = () => ({
  by: "user",
  since: "30d",
  ...address.pick([...NARROWING, "by", "of"]),
  limit: "100",
});

/**
 * @param {number[]} trend
 * @param {(seconds: number) => string} coreTime
 */
function trendBars(trend, coreTime) {
  const most = Math.max(...trend) || 1;
  const bars = trend.map((lost, index) =>
    shape(
      "rect",
      { x: index, width: 0.8, y: 1 - Math.max(lost / most, 0.03), height: 1 },
      shape("title", {}, coreTime(lost)),
    ),
  );
  const size = { viewBox: `0 0 ${trend.length} 1`, preserveAspectRatio: "none" };
  return shape("svg", { class: "wl-trend", role: "img", "aria-label": "Lost over time", ...size }, ...bars);
}

/**
 * @param {import("../report.js").WasteSum} sum
 * @param {Waste["of"]} of
 */
function timesOf(sum, of) {
  const [lost, held] =
    of === "gpus" ? [sum.lost_gpu_seconds, sum.gpu_seconds] : [sum.lost_core_seconds, sum.core_seconds];
  return { lost, held, share: formatPercent(held ? lost / held : 0) };
}

/**
 * @param {Waste} waste
 * @param {(seconds: number) => string} coreTime
 */
function rankingTable({ by, of, rows }, coreTime) {
  const figures = (/** @type {ReturnType<timesOf>} */ { lost, held, share }) => [coreTime(lost), coreTime(held), share];
  const toJobs = { ...LEAVING, view: "jobs", since: wasteQuery().since, search: null, after: null };
  const costliestFirst = { sort: "lost_core_seconds", order: "desc" };
  const made = rows.map((row) =>
    keyed(
      `${by} ${row.key} ${row.job?.started_at}`,
      element(
        "tr",
        "",
        element(
          "td",
          "wl-name",
          row.job ? jobLink(row.job) : link(row.key || "(none)", { ...toJobs, ...costliestFirst, [by]: row.key }),
        ),
        ...figures(timesOf(row, of)).map((text) => element("td", "", text)),
        ...(row.job
          ? [
              element("td", "wl-column-user", row.job.user),
              element("td", "wl-column-program", row.job.program),
              element("td", "wl-column-cause", row.job.cause || row.job.reason.replaceAll("_", " ")),
            ]
          : [element("td", "", formatCount(row.jobs)), element("td", "", trendBars(row.trend, coreTime))]),
      ),
    ),
  );
  const details = by === "job" ? ["User", "Program", "Cause"] : ["Jobs", "Trend"];
  return table(`wl-by-${by}`, [by[0].toUpperCase() + by.slice(1), "Lost", "Held", "Share", ...details], made);
}

/** @param {import("../report.js").SlowNode} slow */
const slowNodeCard = ({ node, summary, evidence }) =>
  element(
    "article",
    "wl-finding wl-slow-node",
    element("p", "wl-summary", summary),
    element(
      "p",
      "",
      ...evidence.flatMap((one) => [
        `${formatPercent(one.lateness)} in `,
        link(one.job, { ...LEAVING, job: one.job }),
        ` (${[one.user, one.program, one.function].filter(Boolean).join(", ")}). `,
      ]),
    ),
    element("p", "", link("Its jobs", { ...LEAVING, view: "jobs", node, after: null })),
  );

/** @param {"json" | "csv"} format */
async function download(format) {
  const response = await request(["waste"], { ...wasteQuery(), limit: "10000", [format]: "" });
  if (!response) return;
  const href = URL.createObjectURL(await response.blob());
  Object.assign(element("a", ""), { href, download: `waste-by-${wasteQuery().by}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export class WasteView {
  #part = new Part("wl-waste");
  root = this.#part.root;
  #failure = Object.assign(element("span", "wl-note"), { hidden: true, role: "alert" });

  /** @param {"json" | "csv"} format */
  async #save(format) {
    this.#failure.hidden = true;
    try {
      await download(format);
    } catch (error) {
      const cause = error instanceof Refusal ? error.message : "Waitline does not answer.";
      Object.assign(this.#failure, { hidden: false, textContent: `Nothing was saved. ${cause}` });
    }
  }

  /** @param {Waste} waste */
  show(waste) {
    const { total } = waste;
    const { lost, held, share } = timesOf(total, waste.of);
    const kind = waste.of === "gpus" ? "GPU" : "core";
    const coreTime = coreTimeColumn([held], kind);
    const kinds = Object.entries({ cores: "cores", gpus: "GPUs" }).map(([of, name]) =>
      current(of === waste.of, link(name, { of })),
    );
    const span = total.jobs
      ? `${formatDate(waste.since)} to ${formatDate(waste.until)}`
      : "No job falls into this time.";
    const spans = Object.entries(SPANS).map(([since, name]) =>
      current(since === wasteQuery().since, link(name, { since })),
    );
    this.#part.update([waste, location.hash], () => [
      element(
        "div",
        "wl-head",
        element("div", "wl-title", element("h1", "", `Lost ${kind} time`), element("span", "wl-quiet", span)),
        trendBars(total.trend, coreTime),
        tile(coreTime(lost), "lost"),
        tile(share, `of ${coreTime(held)} in ${counted(total.jobs, "job")}`),
      ),
      ...waste.notes.map((note) => element("p", "wl-note", note)),
      ...waste.slow_nodes.map(slowNodeCard),
      element(
        "div",
        "wl-choices",
        element("p", "", "By", ...RANKINGS.map((by) => current(by === waste.by, link(by, { by })))),
        ...(total.gpu_seconds || waste.of === "gpus" ? [element("p", "", "Of", ...kinds)] : []),
        element("p", "", "In the last", ...spans),
        element(
          "p",
          "",
          "Save as",
          button("wl-link", () => this.#save("csv"), "CSV"),
          button("wl-link", () => this.#save("json"), "JSON"),
          this.#failure,
        ),
      ),
      narrowings(NARROWING.filter((name) => name !== "since")),
      rankingTable(waste, coreTime),
      element("p", "wl-quiet", waste.more_rows ? `${counted(waste.more_rows, "smaller row")} not shown.` : ""),
      element(
        "p",
        "wl-quiet",
        waste.of === "gpus"
          ? "A GPU's time is lost while a job holds it and runs no kernel on it."
          : "A job's lost time is what mending its findings would save, times the cores that it holds.",
      ),
    ]);
  }
}
