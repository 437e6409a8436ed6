// The small blocks that every view has.
import { element } from "./dom.js";
import { formatTime } from "./format.js";

/**
 * @param {string} value
 * @param {string} label
 */
export const tile = (value, label) =>
  element("div", "wl-tile", element("b", "", value), element("span", "wl-quiet", label));

/**
 * @param {import("./report.js").Finding} finding
 * @param {boolean} running
 */
export function findingCard(finding, running) {
  const hangs = ["deadlock", "stall", "killed", "low_memory"].includes(finding.reason);
  const cleared = running && !finding.active;
  const facts = [finding.reason.replaceAll("_", " ")];
  if (finding.waiting_ranks.length) facts.push(`${formatTime(finding.seconds)} lost`);

  if (finding.cause.called_from) facts.push(`called from ${finding.cause.called_from}`);
  if (cleared) facts.unshift("cleared");
  return element(
    "article",
    `wl-finding${cleared ? " wl-cleared" : hangs ? " wl-hang" : ""}`,
    element("p", "wl-summary", finding.summary),
    ...finding.calls.map((call) => element("p", "wl-call", call.summary)),
    element("p", "", cleared ? "" : finding.parts_summary),
    element("p", "", cleared ? "" : finding.advice),
    element("p", "wl-saving", finding.saving_summary),
    element("p", "wl-quiet", facts.join(" \u00b7 ")),
  );
}
