// The small blocks that every view has.
import { button, element, keyed } from "./dom.js";
import { dotted, formatTime } from "./format.js";

/** @param {string | null | undefined} reason */
export const isAlarm = (reason) =>
  ["deadlock", "stall", "killed", "crashed", "low_memory", "growing_memory", "past_time_limit"].includes(reason ?? "");

/**
 * @param {string} value
 * @param {string} label
 */
export const tile = (value, label) =>
  element("div", "wl-tile", element("b", "", value), element("span", "wl-quiet", label));

/** @param {string} text paragraphs from the manual */
function explanation(text) {
  const made = element(
    "details",
    "wl-explanation",
    element("summary", "", "What this means, and what to try"),
    ...text.split("\n\n").map((paragraph) => element("p", "", paragraph)),
  );
  // A click on the card chooses its finding.
  made.onclick = (event) => event.stopPropagation();
  return made;
}

/**
 * @param {import("./report.js").Finding} finding
 * @param {boolean} running
 * @param {{ choose: () => void, details: Node[] | null }} [choice] only the chosen one has details
 */
export function findingCard(finding, running, choice) {
  const cleared = running && !finding.active;
  const brief = cleared && !choice?.details;
  const facts = dotted(
    cleared && "cleared",
    finding.reason.replaceAll("_", " "),
    finding.waiting_ranks.length > 0 && `${formatTime(finding.seconds)} lost`,
    finding.cause.called_from && `called from ${finding.cause.called_from}`,
  );
  const chooser = choice && button("wl-link wl-choose", choice.choose, choice.details ? "Marked below" : "Show where");
  chooser?.setAttribute("aria-pressed", String(Boolean(choice?.details)));
  const card = element(
    "article",
    `wl-finding${cleared ? " wl-cleared" : isAlarm(finding.reason) ? " wl-hang" : ""}${choice?.details ? " wl-chosen" : ""}`,
    element("p", "wl-summary", finding.summary),
    element("div", "", ...finding.calls.map((call) => element("p", "wl-call", call.summary))),
    element("p", "", brief ? "" : (finding.parts_summary ?? "")),
    element("p", "", brief ? "" : finding.advice),
    brief || !finding.explanation ? "" : explanation(finding.explanation),
    element("p", "wl-saving", finding.saving_summary ?? ""),
    element("p", "", element("span", "wl-quiet", facts), chooser ?? ""),
    ...(choice?.details ?? []),
  );
  if (choice && !choice.details) card.onclick = () => document.getSelection()?.type === "Range" || choice.choose();
  return keyed(finding.id, card);
}
