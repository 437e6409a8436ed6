// The call tree as a flame graph, with callers above what they call.
import { button, element, keyed } from "./dom.js";
import { formatPercent, formatPlace, formatTime, shortName } from "./format.js";

const FLAME_ROW_PIXELS = 19;
const LETTERS_ACROSS = 150;
const NARROWEST_SHARE = 0.003;

/**
 * @param {import("./tree.js").LinkedNode[]} nodes
 * @param {import("./report.js").Focus} focus
 * @param {string} widest the key of the node that fills the width, or none
 * @param {(key: string) => void} widen
 */
export function flameGraph(nodes, focus, widest, widen) {
  const all = nodes.reduce((sum, node) => sum + (node.depth ? 0 : node.seconds), 0);
  if (!all) return [];
  /** @type {Map<unknown, number>} */
  const next = new Map();
  const starts = nodes.map((node) => {
    const start = next.get(node.above) ?? 0;
    next.set(node.above, start + node.seconds).set(node, start);
    return start;
  });
  const top = nodes.findIndex((node) => node.key === widest);
  const [from, width] = top >= 0 && nodes[top].seconds ? [starts[top], nodes[top].seconds] : [0, all];
  let rows = 0;
  const bars = nodes.flatMap((node, index) => {
    const left = Math.max(0, (starts[index] - from) / width);
    const share = Math.min(1, (starts[index] + node.seconds - from) / width) - left;
    if (share < NARROWEST_SHARE) return [];
    rows = Math.max(rows, node.depth + 1);
    const waits = node.waiting_seconds > node.seconds / 2;
    const doing = node.kind === "call" ? (waits ? "wait" : "call") : focus.isCause(node.name) ? "cause" : "work";
    const classes = `wl-doing-${doing}${focus.isSought(node.name, node) ? " wl-sought" : ""}`;
    const bar = button(
      classes,
      () => widen(index === top ? "" : node.key),
      share > 0.02 ? shortName(node.name, share * LETTERS_ACROSS) : "",
    );
    bar.title = `${node.name} ${formatPlace(node)}\n${formatTime(node.seconds)}, ${formatPercent(node.seconds / all)}`;
    // The table of call paths has the same for the keyboard.
    bar.tabIndex = -1;
    Object.assign(bar.style, {
      left: `${100 * left}%`,
      width: `${100 * share}%`,
      top: `${node.depth * FLAME_ROW_PIXELS}px`,
    });
    return [keyed(node.key, bar)];
  });
  const graph = element("div", "wl-flames", ...bars);
  graph.style.height = `${rows * FLAME_ROW_PIXELS}px`;
  const hint =
    top < 0 ? element("span", "wl-quiet", "Click a bar to widen it.") : button("wl-link", () => widen(""), "Show all");
  return [element("h2", "", "Flame graph"), graph, hint];
}
