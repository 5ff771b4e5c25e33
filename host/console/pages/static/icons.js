import { svg } from "./dom.js";

const circle = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

/** @type {Record<string, string>} */
const paths = {
  good: "m5 12.5 4.5 4.5L19 7.5",
  wait: `${circle}M12 7v5l3 2`,
  bad: "M6 6l12 12M18 6 6 18",
  plain: "M7 12h10",
  info: `${circle}M12 11v5M12 8v0`,
  warning: "M12 4 2.5 20h19zM12 10v4M12 17v0",
  queue: "M3 13 6 5h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  history: "M3 12a9 9 0 1 0 3-6.7L3 8M3 3v5h5M12 8v4l3 2",
  grants: "M6 3h12M6 21h12M7 3v4l10 10v4M17 3v4L7 17v4",
  audit: "M12 3 4.5 6v6c0 4.5 3 7.5 7.5 9 4.5-1.5 7.5-4.5 7.5-9V6zM9 12l2 2 4-4",
  servers: "M4 4h16v6H4zM4 14h16v6H4zM8 7v0M8 17v0",
  rules: "M10 6h10M10 12h10M10 18h10M4 6h2M4 12h2M4 18h2",
  policies: "M6 3h8l4 4v14H6zM14 3v4h4M9 14l2 2 4-4",
  try: "M7 4v16l13-8z",
  passkeys: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M11.5 12.5 20 4M16.5 7.5l3 3",
};

/** @param {string} name */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: paths[name] }));
