// Numbers and times as people read them. What is not known is a dash, never a zero.

import { now } from "./clock.js";

export const UNKNOWN = "–";

const known = (format) => (value) =>
  value === null || value === undefined ? UNKNOWN : format(value);
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const dated = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (ts) => format.format(ts * 1000);
};

export const count = known((value) => value.toLocaleString("en"));
export const compact = known((value) => short.format(value));
export const plural = (number, word) => `${count(number)} ${word}${number === 1 ? "" : "s"}`;
export const ratio = (part, whole) => (whole ? part / whole : null);
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const tokensOf = (usage) => usage.input_tokens + usage.output_tokens || null;

export const percent = known((share) => {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${Number((share * 100).toFixed(1))}%`;
});

export const money = known((usd) => {
  if (usd > 0 && usd < 0.0001) return "<$0.0001";
  const digits = usd && Math.abs(usd) < 0.1 ? 4 : 2;
  const options = { minimumFractionDigits: 2, maximumFractionDigits: digits };
  return `$${usd.toLocaleString("en", options)}`;
});

export const duration = known((ms) => {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59950) return `${Number((ms / 1000).toFixed(ms < 9995 ? 2 : 1))} s`;
  return elapsed(ms / 1000);
});

/** In whole seconds at the finest, for what grows with the clock. */
export function elapsed(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const two = (large, unit, small, smallUnit) =>
    small ? `${large} ${unit} ${small} ${smallUnit}` : `${large} ${unit}`;
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return two(Math.floor(whole / 60), "min", whole % 60, "s");
  const minutes = Math.round(whole / 60);
  if (minutes < 48 * 60) return two(Math.floor(minutes / 60), "h", minutes % 60, "min");
  return `${Math.floor(minutes / 1440)} days`;
}

export function ago(ts) {
  const minutes = (now() - ts) / 60;
  if (minutes < -1 || minutes > 14 * 1440) return fullDate(ts);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${Math.floor(minutes / 1440)} days ago`;
}

const DAY = { month: "short", day: "numeric" };
const MINUTE = { hour: "2-digit", minute: "2-digit" };
export const day = dated(DAY);
export const weekday = dated({ weekday: "short", ...DAY });
export const fullDate = dated({ year: "numeric", ...DAY });
export const minute = dated(MINUTE);
export const second = dated({ ...MINUTE, second: "2-digit" });
export const dayAndMinute = dated({ ...DAY, ...MINUTE });
export const moment = dated({ year: "numeric", ...DAY, ...MINUTE, second: "2-digit" });

/** To the second; with the day unless it is today, and the year unless it is this one. */
export function clockTime(ts) {
  if (fullDate(ts) === fullDate(now())) return second(ts);
  const yearOf = (time) => new Date(time * 1000).getFullYear();
  return yearOf(ts) === yearOf(now()) ? `${day(ts)}, ${second(ts)}` : moment(ts);
}

/** The value of a datetime-local field. */
export function fieldTime(ts) {
  const date = new Date(ts * 1000);
  return new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
}

export const fromFieldTime = (text) => (text ? new Date(text).getTime() / 1000 : null);
