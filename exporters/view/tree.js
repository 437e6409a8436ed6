// The call tree as a table. It opens along the paths that hold much time or are in focus, and remembers what the reader
// opens or closes.
import { button, element, keyed, table } from "./dom.js";
import { formatBytes, formatCount, formatPlace, formatRange, shortName, timeColumn } from "./format.js";

const OPEN_FROM_SHARE = 0.05;
const FOLD_BELOW_SHARE = 0.002;

/** @typedef {import("./report.js").CallNode & { key: string, above: LinkedNode | undefined }} LinkedNode */

/**
 * Gives each node its parent, and a key that stays while the tree grows.
 * @param {import("./report.js").CallNode[]} nodes
 */
export function linked(nodes) {
  /** @type {LinkedNode[]} */
  const path = [];
  return nodes.map((node) => {
    const above = path[node.depth - 1];
    return (path[node.depth] = { ...node, above, key: `${above?.key ?? ""}\n${node.name} ${formatPlace(node)}` });
  });
}

export class CallTree {
  /** @type {Map<string, boolean>} */
  #chosen = new Map();
  #showsAll = false;
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
  }

  get state() {
    return [[...this.#chosen], this.#showsAll];
  }

  /** So that what comes into focus is not hidden. */
  reopen() {
    for (const [key, open] of this.#chosen) if (!open) this.#chosen.delete(key);
  }

  /**
   * @param {LinkedNode[]} nodes
   * @param {import("./report.js").Focus} focus
   * @param {boolean} isPlain the job has no ranks, and so no calls that wait or send
   */
  draw(nodes, focus, isPlain) {
    const columns = isPlain ? 2 : Infinity;
    if (!nodes.length) return [];
    const whole = nodes.reduce((sum, node) => sum + (node.depth ? 0 : node.seconds), 0);
    const time = timeColumn(nodes.map((node) => Math.max(node.seconds, node.caused_seconds)));
    const leadsToFocus = new Set();
    for (const node of nodes.filter(focus.has)) {
      for (let above = node.above; above; above = above.above) leadsToFocus.add(above);
    }
    const rows = [];
    let closedAt = Infinity;
    let small = 0;
    for (const [index, node] of nodes.entries()) {
      if (node.depth > closedAt) continue;
      const isSmall = Math.max(node.seconds, node.caused_seconds) < FOLD_BELOW_SHARE * whole;
      const hidden = isSmall && !this.#showsAll && !focus.has(node) && !leadsToFocus.has(node);
      const isLarge = node.seconds >= OPEN_FROM_SHARE * whole;
      const open = !hidden && (this.#chosen.get(node.key) ?? (isLarge || leadsToFocus.has(node)));
      closedAt = open ? Infinity : node.depth;
      small += Number(hidden);
      if (hidden) continue;
      const flip = () => {
        this.#chosen.set(node.key, !open);
        this.#redraw();
      };
      const branches = nodes[index + 1]?.depth > node.depth;
      const toggle = branches ? button("wl-toggle", flip, open ? "\u25be" : "\u25b8") : element("span", "wl-toggle");
      if (branches) Object.assign(toggle, { ariaExpanded: String(open), ariaLabel: `Below ${node.name}` });
      rows.push(
        keyed(
          node.key,
          element("tr", focus.has(node) ? "wl-marked" : "", ...treeCells(node, toggle, whole, time).slice(0, columns)),
        ),
      );
    }
    const showAll = () => {
      this.#showsAll = true;
      this.#redraw();
    };
    return [
      element("h2", "", `Call paths, summed over ${isPlain ? "threads" : "ranks"}`),
      table(
        "wl-tree",
        ["Call path", "Time", "Waited", "Waiting caused", "Calls", "Sent", "To ranks"].slice(0, columns),
        rows,
      ),
      ...(small ? [button("wl-link", showAll, `Show ${small} with little time`)] : []),
    ];
  }
}

/**
 * @param {import("./report.js").CallNode} node
 * @param {HTMLElement} toggle
 * @param {number} whole
 * @param {(seconds: number) => string} time
 */
function treeCells(node, toggle, whole, time) {
  /** @type {(seconds: number, classes: string) => HTMLElement} */
  const bar = (seconds, classes) => {
    const cell = element("td", `wl-bar ${classes}`, time(seconds));
    cell.style.setProperty("--share", `${(100 * seconds) / (whole || 1)}%`);
    return cell;
  };
  const place = node.kind === "stretch" ? "" : ` ${formatPlace(node)}`;
  const name = element(
    "td",
    `wl-name wl-${node.kind}-node`,
    toggle,
    shortName(node.name, Math.max(56 - 2 * node.depth, 24)),
    element("span", "wl-quiet", place),
  );
  name.style.paddingLeft = `${0.9 * Math.min(node.depth, 16)}em`;
  name.title = `${node.name} ${node.file}${node.line ? `:${node.line}` : ""}`;
  const peers = node.peers.slice(0, 3).map(formatRange).join(", ") + (node.peers.length > 3 ? ", \u2026" : "");
  return [
    name,
    bar(node.seconds, ""),
    bar(node.waiting_seconds, "wl-warm"),
    bar(node.caused_seconds, "wl-warm"),
    element("td", "", node.calls ? formatCount(node.calls) : ""),
    element("td", "", node.messages ? formatBytes(node.bytes) : ""),
    element("td", "", peers),
  ];
}
