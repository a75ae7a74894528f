import { svg } from "../dom.js";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";
const PATHS = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  health:
    "M8 13.75C3.75 10.75 1.75 8.4 1.75 5.85a3.2 3.2 0 0 1 6.25-1 3.2 3.2 0 0 1 6.25 1c0 2.55-2 4.9-6.25 7.9z",
  tool: "M2 3h12v10H2zM4.75 6.25 6.75 8l-2 1.75M8.5 10h2.75",
  sessions: "M2 3.5h12M4.5 8h5M8 12.5h6",
  finding: "M8 2.25 14.25 13.25H1.75zM8 6.5v3M8 11.4v.1",
  llm: "M8 1.75c.5 3.7 2.55 5.75 6.25 6.25-3.7.5-5.75 2.55-6.25 6.25C7.5 10.55 5.45 8.5 1.75 8 5.45 7.5 7.5 5.45 8 1.75z",
  turn: "M13.5 8a5.5 5.5 0 1 1-1.9-4.15M12.25 1.5v2.75H9.5",
  message: "M2 3h12v8H7l-3 2.5V11H2z",
  cron: `${CIRCLE}M8 4.75V8l2.25 1.5`,
  compression: "M8 1.5v4M6 4l2 2 2-2M8 14.5v-4M6 12l2-2 2 2M2.5 8h11",
  connection: "M2 3h12v8H2zM6 13.5h4",
  wait: "M4 2h8M4 14h8M5 2v2.5L11 11.5V14M11 2v2.5L5 11.5V14",
  task: "M2.5 2.5h11v11h-11zM5.5 5.25v5.5M8 5.25v2.5M10.5 5.25v4",
  leave: "M6.5 2.5h-4v11h4M6.5 8h7M11 5.5 13.5 8 11 10.5",
  ok: `${CIRCLE}M5.25 8.25 7.25 10l3.5-4`,
  theme: `${CIRCLE}M8 1.75v12.5M8 5h5.25M8 8h6.25M8 11h5.25`,
  close: "M4 4l8 8M12 4l-8 8",
  chevron: "M4.5 6.25 8 9.75l3.5-3.5",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
