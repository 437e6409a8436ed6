// Updates a part of a view in place, so that the focus, a selection, a scroll and a click that has begun all stay.
// So a handler must not hold on to the elements that it was made with.
import { element } from "./dom.js";

const HANDLERS = /** @type {const} */ (["onclick", "onpointermove", "onpointerleave"]);

/** @type {Map<Node, string | null>} the new texts of nodes that are selected */
const heldBack = new Map();

/**
 * @param {Node} node
 * @param {string | null} text
 */
function setText(node, text) {
  const selection = document.getSelection();
  heldBack.delete(node);
  if (node.nodeValue === text) return;
  if (selection?.type === "Range" && selection.containsNode(node, true)) heldBack.set(node, text);
  else node.nodeValue = text;
}

document.addEventListener("selectionchange", () => {
  for (const [node, text] of [...heldBack]) setText(node, text);
});

/** @param {Node} node */
const identityOf = (node) => `${node.nodeName} ${(node instanceof HTMLElement && node.dataset.key) || ""}`;

/**
 * @param {Node} old
 * @param {Node} fresh of the same identity
 */
function patch(old, fresh) {
  if (!(old instanceof HTMLElement || old instanceof SVGElement)) return setText(old, fresh.nodeValue);
  const model = /** @type {HTMLElement} */ (fresh);
  if (old instanceof HTMLDetailsElement) model.toggleAttribute("open", old.open);
  for (const name of old.getAttributeNames()) if (!model.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of model.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The page's security policy forbids the attribute, but not the property.
    if (name === "style") old.style.cssText = model.style.cssText;
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) Object.assign(old, { [name]: model[name] });
  if (old instanceof HTMLCanvasElement && model instanceof HTMLCanvasElement) {
    old.getContext("2d")?.reset();
    old.getContext("2d")?.drawImage(model, 0, 0);
  }
  patchChildren(old, [...model.childNodes]);
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of parent.childNodes) {
    if (!spare.get(identityOf(child))?.push(child)) spare.set(identityOf(child), [child]);
  }
  const children = wanted.map((fresh) => {
    const old = spare.get(identityOf(fresh))?.shift();
    if (old) patch(old, fresh);
    return old ?? fresh;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  let place = parent.firstChild;
  for (const child of children) {
    if (child === place) place = place.nextSibling;
    else parent.insertBefore(child, place);
  }
}

export class Part {
  #drawn = "";
  /** @type {PointerEvent | null} */
  #pointer = null;

  /** @param {string} classes */
  constructor(classes) {
    this.root = element("section", classes);
    this.root.addEventListener("pointermove", (event) => (this.#pointer = event));
    this.root.addEventListener("pointerleave", () => (this.#pointer = null));
  }

  /**
   * @param {unknown} data all that the drawing depends on
   * @param {() => Node[]} draw
   */
  update(data, draw) {
    const text = JSON.stringify(data);
    if (text === this.#drawn) return;
    this.#drawn = text;
    patchChildren(this.root, draw());
    if (!this.#pointer) return;
    const { clientX, clientY } = this.#pointer;
    const moved = new PointerEvent("pointermove", { clientX, clientY, bubbles: true });
    document.elementFromPoint(clientX, clientY)?.dispatchEvent(moved);
  }
}
