// Controls that each set one parameter of the URL. Options are [value, text] pairs.

import { h } from "../dom.js";
import { go, here, param } from "../url.js";
import { badge } from "./cards.js";

const TYPING_PAUSE_MS = 250;
let typing = null;

export const named = (values) => values.map((value) => [value, value]);

export function select(name, label, options) {
  const current = param(name) ?? "";
  const all = options.some(([value]) => value === current)
    ? options
    : [...options, [current, current]];
  return h(
    "select",
    { "aria-label": label, onchange: (event) => go(here({ [name]: event.target.value })) },
    all.map(([value, text]) => h("option", { value, selected: value === current }, text)),
  );
}

export const segments = (label, options, current, changesFor) =>
  h(
    "nav.segments",
    { "aria-label": label },
    options.map(([value, text]) =>
      h("a", { href: here(changesFor(value)), "aria-current": value === current && "true" }, text),
    ),
  );

export function searchBox(name, label) {
  const oninput = ({ target }) => {
    clearTimeout(typing);
    const search = () =>
      target.isConnected && go(here({ [name]: target.value }), { replace: true });
    typing = setTimeout(search, TYPING_PAUSE_MS);
  };
  const value = param(name);
  return h("input", {
    type: "search",
    value,
    placeholder: label,
    "aria-label": label,
    maxlength: 500,
    oninput,
  });
}

/** A filter that a link has set, and that a click takes off again. */
export const chip = (name) =>
  param(name) &&
  h(
    "a",
    { href: here({ [name]: null }), title: "Remove this filter" },
    badge(`${name}: ${param(name)} ×`, "accent"),
  );
