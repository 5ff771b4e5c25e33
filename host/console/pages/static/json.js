// JSON.parse rounds numbers, and a reviewer must see the digits that the server will get. A reviver could keep them,
// but takes many seconds over a large call. The text is the gateway's own, so it is known to be valid.

/** A number that JavaScript would write differently. */
export class Digits {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

/** @param {string} text @returns {any} */
export function parse(text) {
  let at = 0;
  const peek = () => {
    while (at < text.length && " \t\r\n,:".includes(text[at])) at++;
    if (at >= text.length) throw new SyntaxError("The gateway's answer was cut short.");
    return text[at];
  };
  /** @returns {any} */
  const next = () => {
    const first = peek();
    const start = at++;
    if (first === "[" || first === "{") {
      const items = [];
      while (!"]}".includes(peek())) items.push(first === "[" ? next() : [next(), next()]);
      at++;
      return first === "[" ? items : Object.fromEntries(items);
    }
    if (first === '"') {
      while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
      return JSON.parse(text.slice(start, ++at));
    }
    while (at < text.length && !" \t\r\n,]}".includes(text[at])) at++;
    const word = text.slice(start, at);
    const value = JSON.parse(word);
    return String(value) === word ? value : new Digits(word);
  };
  return next();
}
