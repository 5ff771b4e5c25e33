// The only way in which text reaches a page: as text nodes, with each character that hides or reorders text marked.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

const hidden = /((?:(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,64})/u;

/** @param {string} text */
export const hasHidden = (text) => hidden.test(text);

/** @param {string} character */
const codePoint = (character) => `[U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}]`;

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) {
    for (const each of child) append(parent, each);
  } else if (child instanceof Node) {
    parent.append(child);
  } else if (child || child === 0) {
    String(child).split(hidden).forEach((part, i) => {
      if (i % 2) parent.append(h("mark", { title: "A hidden character" }, [...part].map(codePoint).join("")));
      else if (part) parent.append(part);
    });
  }
}

/** @template {Element} E @param {E} element @param {Attributes | string} attributes @param {Child} children */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes || undefined } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, children);
  return element;
}

/**
 * Makes an element. A string in place of the attributes is its class.
 * @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {Attributes | string} attributes @param {Children} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export const h = (tag, attributes = "", ...children) => dress(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes | string} attributes @param {Children} children */
export const svg = (tag, attributes, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces all that is in parent. @param {Element} parent @param {Children} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
