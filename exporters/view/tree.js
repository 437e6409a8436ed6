// The call tree as a table. It opens along the paths that hold much time, and remembers what the reader opens or closes.
import { element } from "./dom.js";
import { formatBytes, formatCount, formatRange, formatTime } from "./format.js";

const OPEN_FROM_SHARE = 0.05;
const FOLD_BELOW_SHARE = 0.002;

export class CallTree {
  /** @type {Map<string, boolean>} */
  #chosen = new Map();
  #showsAll = false;

  /** @param {import("./report.js").CallNode[]} nodes */
  draw(nodes) {
    const titles = ["Call path", "Time", "Waited", "Waiting caused", "Calls", "Sent", "To ranks"];
    const body = element("tbody", "");
    const fill = () => body.replaceChildren(...this.#rows(nodes, fill));
    fill();
    const head = element("thead", "", element("tr", "", ...titles.map((title) => element("th", "", title))));
    return [
      element("h2", "", "Call paths, summed over ranks"),
      element("div", "wl-scroll", element("table", "wl-tree", head, body)),
    ];
  }

  /**
   * @param {import("./report.js").CallNode[]} nodes
   * @param {() => void} redraw
   */
  #rows(nodes, redraw) {
    const whole = nodes.reduce((sum, node) => sum + (node.depth ? 0 : node.seconds), 0);
    const rows = [];
    /** @type {string[]} */
    const path = [];
    let closedAt = Infinity;
    let small = 0;
    for (const [index, node] of nodes.entries()) {
      path.length = node.depth;
      const key = path.concat(`${node.name} ${node.file} ${node.line}`).join("\n");
      path.push(`${node.name} ${node.file} ${node.line}`);
      if (node.depth > closedAt) continue;
      const hidden = !this.#showsAll && Math.max(node.seconds, node.caused_seconds) < FOLD_BELOW_SHARE * whole;
      const open = !hidden && (this.#chosen.get(key) ?? node.seconds >= OPEN_FROM_SHARE * whole);
      closedAt = open ? Infinity : node.depth;
      small += Number(hidden);
      if (hidden) continue;
      const branches = nodes[index + 1]?.depth > node.depth;
      const toggle = element(branches ? "button" : "span", "wl-toggle", !branches ? "" : open ? "\u25be" : "\u25b8");
      if (branches) toggle.setAttribute("aria-expanded", String(open));
      toggle.onclick = () => {
        this.#chosen.set(key, !open);
        redraw();
      };
      rows.push(treeRow(node, toggle, whole));
    }
    if (!small) return rows;
    const more = element("button", "wl-link", `Show ${small} with little time`);
    more.onclick = () => {
      this.#showsAll = true;
      redraw();
    };
    return [...rows, element("tr", "", element("td", "", more))];
  }
}

/**
 * @param {import("./report.js").CallNode} node
 * @param {HTMLElement} toggle
 * @param {number} whole
 */
function treeRow(node, toggle, whole) {
  /** @type {(seconds: number, classes: string) => HTMLElement} */
  const time = (seconds, classes) => {
    const cell = element("td", `wl-bar ${classes}`, seconds ? formatTime(seconds) : "");
    cell.style.setProperty("--share", `${(100 * seconds) / (whole || 1)}%`);
    return cell;
  };
  const place = node.line && node.kind !== "stretch" ? ` ${node.file.split("/").pop()}:${node.line}` : "";
  const name = element("td", `wl-name wl-${node.kind}`, toggle, node.name, element("span", "wl-quiet", place));
  name.style.paddingLeft = `${0.9 * Math.min(node.depth, 16)}em`;
  name.title = `${node.name} ${node.file}${node.line ? `:${node.line}` : ""}`;
  const peers = node.peers.slice(0, 3).map(formatRange).join(", ") + (node.peers.length > 3 ? ", \u2026" : "");
  return element(
    "tr",
    "",
    name,
    time(node.seconds, ""),
    time(node.waiting_seconds, "wl-warm"),
    time(node.caused_seconds, "wl-warm"),
    element("td", "", node.calls ? formatCount(node.calls) : ""),
    element("td", "", node.messages ? formatBytes(node.bytes) : ""),
    element("td", "", peers),
  );
}
