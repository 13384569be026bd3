import { h } from "../dom.js";

const makeCirclePath = (x, y, r) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const ICON_PATHS = {
  broadcast: `${makeCirclePath(10, 10, 1.5)}M6.5 6.5a5 5 0 0 0 0 7M13.5 6.5a5 5 0 0 1 0 7M4 4a8.5 8.5 0 0 0 0 12M16 4a8.5 8.5 0 0 1 0 12`,
  clock: `${makeCirclePath(10, 10, 7.5)}M10 6v4l2.5 2`,
  dot: makeCirclePath(10, 10, 3) + makeCirclePath(10, 10, 1.5) + makeCirclePath(10, 10, 0.4),
  hourglass: "M5 3h10M5 17h10M6 3c0 5 8 9 8 14M14 3c0 5-8 9-8 14",
  key: `${makeCirclePath(6.5, 13.5, 3.5)}M9 11l8-8M14 6l2.5 2.5`,
  layers: "M10 3l8 4-8 4-8-4zM2 10.5l8 4 8-4M2 14l8 4 8-4",
  moon: "M16.5 12A7 7 0 0 1 8 3.5 7 7 0 1 0 16.5 12z",
  pause: "M7 5v10M13 5v10",
  person: `${makeCirclePath(10, 7, 3.5)}M3.5 17.5c1-5 12-5 13 0`,
  play: "M6.5 4.5v11l9-5.5z",
  plus: "M10 4v12M4 10h12",
  pulse: "M2 10h3.5l2.5-6 4 12 2.5-6H18",
  retry: "M16 10a6 6 0 1 1-2-4.5L16.5 8M16.5 3.5V8H12",
  servers: "M3 3.5h14v5.5H3zM3 11h14v5.5H3zM6 6.25h.5M6 13.75h.5",
  sun: `${makeCirclePath(10, 10, 3.2)}M10 2v1.5M10 16.5V18M2 10h1.5M16.5 10H18M4.3 4.3l1 1M14.7 14.7l1 1M4.3 15.7l1-1M14.7 5.3l1-1`,
};

export const renderIcon = (name) =>
  h(
    "svg.icon",
    { viewBox: "0 0 20 20", "aria-hidden": "true" },
    h("path", { d: ICON_PATHS[name] }),
  );
