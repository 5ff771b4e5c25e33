// Numbers, times and the gateway's codes, in words.

/** @param {number} n @param {string} unit */
export const count = (n, unit) => `${n.toLocaleString("en")} ${unit}${n === 1 ? "" : "s"}`;

/** @param {string} code such as "unknown_outcome" */
export const sentence = (code) => code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");

/** @param {number} milliseconds */
export function span(milliseconds) {
  const s = Math.max(0, Math.floor(milliseconds / 1000));
  const [days, hours, minutes] = [Math.floor(s / 86400), Math.floor(s / 3600), Math.floor(s / 60)];
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${s % 60}s` : `${s}s`;
}

/** @param {string} text as Go writes a duration, such as "15m0s" */
export function duration(text) {
  const units = /** @type {Record<string, string>} */ ({ h: "hour", m: "minute", s: "second", ms: "millisecond" });
  return [...text.matchAll(/([\d.]+)(ms|[hms])/g)].filter(([, n]) => Number(n)).map(([, n, unit]) => count(Number(n), units[unit])).join(" ");
}

const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });

/** @param {string} time */
export const moment = (time) => clock.format(new Date(time));
