// Conversation text, where it is captured. It is laid out, but never interpreted.

import { h } from "../dom.js";

export const CONTENT = {
  "hermes.error.message": "Error",
  "gen_ai.input.messages": "Input",
  "gen_ai.output.messages": "Output",
  "gen_ai.tool.call.arguments": "Arguments",
  "gen_ai.tool.call.result": "Result",
};

export const contentSections = (attributes) =>
  Object.entries(CONTENT)
    .filter(([name]) => name in attributes)
    .map(([name, title]) =>
      h("section.content", h("h3", title), blocks(attributes[name], name.endsWith(".messages"))),
    );

function blocks(text, holdsMessages) {
  const value = parsed(text);
  if (
    holdsMessages &&
    Array.isArray(value) &&
    value.every((message) => Array.isArray(message?.parts))
  ) {
    return value.flatMap(({ role, parts }) => parts.map((part) => messagePart(role, part)));
  }
  const isRecord = value?.constructor === Object && Object.keys(value).length > 0;
  return isRecord
    ? Object.entries(value).map(([name, item]) => block(name, item))
    : block(null, text);
}

function messagePart(role, part) {
  if (part?.type === "tool_call") return block(`calls ${part.name}`, part.arguments);
  return block(
    part?.type === "reasoning" ? "reasoning" : role,
    part?.content ?? part?.response ?? part,
  );
}

const block = (label, value) =>
  h("div.block", label && h("small", written(label)), h("pre", { tabindex: 0 }, written(value)));

// JSON.parse would round a long id, so each number passes through it as a tagged string.
const NUMBER_TAG = `number-${Math.random().toString(36).slice(2)}:`;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;
const TAGGED_NUMBER = new RegExp(`"${NUMBER_TAG}([^"]*)"`, "g");

function parsed(text) {
  const tagged = (token, number) => (number ? `"${NUMBER_TAG}${number}"` : token);
  try {
    return JSON.parse(text.replace(STRING_OR_NUMBER, tagged));
  } catch {
    return null;
  }
}

function written(value) {
  if (typeof value === "string") return value.replace(NUMBER_TAG, "");
  return JSON.stringify(value ?? null, null, 2).replace(TAGGED_NUMBER, "$1");
}
