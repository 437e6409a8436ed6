// Builds elements. Strings only ever become text nodes, so no name from a job is read as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...(Node | string)} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** A part of a view that is drawn anew only when its data changes, and not while the reader selects text in it. */
export class Part {
  #drawn = "";

  /** @param {string} classes */
  constructor(classes) {
    this.root = element("section", classes);
  }

  /**
   * @param {unknown} data
   * @param {() => (Node | string)[]} draw
   */
  update(data, draw) {
    const text = JSON.stringify(data);
    const selection = document.getSelection();
    if (text === this.#drawn || (selection?.type === "Range" && this.root.contains(selection.anchorNode))) return;
    this.#drawn = text;
    this.root.replaceChildren(...draw());
  }
}
