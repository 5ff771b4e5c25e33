// JSON.parse rounds numbers, and a reviewer must see the digits that the server will get. A reviver could keep them,
// but takes many seconds over a large call. The text is the gateway's own, so it is known to be valid.

/** A number other than a short integer, as it was written. */
export class Digits {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

const [quote, comma, colon, backslash, openList, closeList, openObject, closeObject] = [...'",:\\[]{}'].map((c) => c.charCodeAt(0));

/** @param {number} c */
const separates = (c) => c <= 32 || c === comma || c === colon;

/** @param {number} c */
const closes = (c) => c === closeList || c === closeObject;

const shortInteger = /^\d{1,15}$/;
const words = new Map([["true", true], ["false", false], ["null", null]]);

/** @param {string} text @returns {any} */
export function parse(text) {
  let at = 0;
  const peek = () => {
    while (separates(text.charCodeAt(at))) at++;
    if (at >= text.length) throw new SyntaxError("The gateway's answer was cut short.");
    return text.charCodeAt(at);
  };
  /** @returns {any} */
  const next = () => {
    const first = peek();
    const start = at++;
    if (first === openList || first === openObject) {
      const items = [];
      while (!closes(peek())) items.push(first === openList ? next() : [next(), next()]);
      at++;
      return first === openList ? items : Object.fromEntries(items);
    }
    if (first === quote) {
      while (at < text.length && text.charCodeAt(at) !== quote) at += text.charCodeAt(at) === backslash ? 2 : 1;
      return JSON.parse(text.slice(start, ++at));
    }
    while (at < text.length && !separates(text.charCodeAt(at)) && !closes(text.charCodeAt(at))) at++;
    const word = text.slice(start, at);
    if (first > colon) return words.get(word);
    return shortInteger.test(word) ? Number(word) : new Digits(word);
  };
  return next();
}
