// Verdicts over time, as stacked bars.

import { get } from "./api.js";
import { h, svg } from "./dom.js";
import { toneOf } from "./parts.js";
import { moment } from "./words.js";

/** @param {number} step in seconds @param {number} buckets @returns {Promise<Bucket[]>} */
export const verdicts = async (step, buckets) => (await get("audit/verdicts", { step, buckets })).buckets;

const series = /** @type {const} */ ([["allow", "Allowed"], ["review", "Held"], ["deny", "Denied"]]);
const [top, floor] = [18, 148];

/** @param {Bucket[]} buckets */
export function chart(buckets) {
  const highest = Math.max(2, ...buckets.map((b) => b.allow + b.review + b.deny));
  const round = 2 * 10 ** Math.max(0, Math.floor(Math.log10(highest / 4)));
  const scale = Math.ceil(highest / round) * round;
  const slot = 100 / buckets.length;
  const totals = series.map(([verdict, name]) => `${name} ${buckets.reduce((sum, b) => sum + b[verdict], 0).toLocaleString("en")}`);
  const days = Date.parse(buckets[buckets.length - 1].time) - Date.parse(buckets[0].time) > 2 * 86400e3;
  const format = new Intl.DateTimeFormat(undefined, days ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  const every = Math.ceil(buckets.length / 6);

  /** @param {Bucket} b @param {number} i */
  function bar(b, i) {
    let y = floor;
    return svg("g", "", svg("title", "", `${moment(b.time)}: ${series.map(([verdict, name]) => `${name} ${b[verdict]}`).join(", ")}`),
      svg("rect", { x: `${i * slot}%`, width: `${slot}%`, y: top, height: floor - top }),
      series.filter(([verdict]) => b[verdict]).map(([verdict]) => {
        const height = Math.max(3, (b[verdict] / scale) * (floor - top)); // one denial among thousands still shows
        y -= height;
        return svg("rect", { class: toneOf(verdict), x: `${(i + 0.18) * slot}%`, width: `${slot * 0.64}%`, y, height: height - 1, rx: 1.5 });
      }),
      (buckets.length - i) % every === 2 && svg("text", { x: `${(i + 0.5) * slot}%`, y: floor + 17, "text-anchor": "middle" }, format.format(new Date(b.time))));
  }

  return h("figure", "pad stack tight",
    svg("svg", { class: "chart", role: "img", "aria-label": `Verdicts over time: ${totals.join(", ")}` },
      [0, 0.5, 1].map((part) => {
        const y = floor - part * (floor - top) + 0.5;
        return [svg("line", { x2: "100%", y1: y, y2: y }), part > 0 && svg("text", { y: y - 5 }, (scale * part).toLocaleString("en"))];
      }),
      buckets.map(bar),
      buckets.every((b) => !b.allow && !b.review && !b.deny) && svg("text", { x: "50%", y: floor - 28, "text-anchor": "middle" }, "No calls in this period")),
    h("figcaption", "row legend", series.map(([verdict], i) => h("span", toneOf(verdict), totals[i]))));
}
