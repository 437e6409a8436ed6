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

/**
 * @param {string} classes
 * @param {() => void} act
 * @param {...(Node | string)} children
 */
export function button(classes, act, ...children) {
  return Object.assign(element("button", classes, ...children), { type: "button", onclick: act });
}

/**
 * Gives an element a key, so that it keeps its place in the page when its list changes.
 * @template {HTMLElement} Made
 * @param {string | number} key
 * @param {Made} made
 */
export function keyed(key, made) {
  made.dataset.key = String(key);
  return made;
}

/**
 * @param {string} classes
 * @param {string[]} titles
 * @param {HTMLElement[]} rows
 */
export function table(classes, titles, rows) {
  const head = element("thead", "", element("tr", "", ...titles.map((title) => element("th", "", title))));
  return element("div", "wl-scroll", element("table", classes, head, element("tbody", "", ...rows)));
}
