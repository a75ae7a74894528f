// What is drawn in place of a view that cannot be shown. Each says why, and offers a way on.

import { h } from "../dom.js";
import { capital, count } from "../format.js";
import { here, link, param } from "../url.js";
import { empty } from "./cards.js";

const problem = (title, text, href, action) =>
  h("div.card", empty(title, text, " ", href && h("a", { href }, action)));

export const noSuchPage = () =>
  problem(
    "No such page",
    `There is nothing at ${location.pathname}.`,
    link("/"),
    "Go to the overview",
  );

export const notLoaded = () =>
  problem("Not loaded", "This view appears as soon as the sidecar answers.");

export const pastTheEnd = ({ total }) =>
  problem(
    "This page is past the end",
    `The list has ${count(total)} ${total === 1 ? "entry" : "entries"}.`,
    here({ offset: null }),
    "Go to the first page",
  );

/** For an instance or profile that the URL names and the sidecar does not know; else null. */
export function unknownOwner({ instance, instances, profiles, health }) {
  const known = {
    instance: [instance, ...instances],
    profile: [...profiles, ...health.sources.map(({ profile }) => profile)],
  };
  const name = Object.keys(known).find((one) => param(one) && !known[one].includes(param(one)));
  if (!name) return null;
  const others = [...new Set(known[name])].sort().join(", ");
  return problem(
    `Nothing is recorded for the ${name} “${param(name)}”`,
    others && `The sidecar knows: ${others}.`,
    here({ [name]: null }),
    `Show all ${name}s`,
  );
}

export function apiProblem({ status, message }) {
  if (status === 404) return problem("Not found", capital(message));
  if (status !== 400) return problem("The sidecar refused this request", capital(message));
  const [name] = message.split(" "); // the API's message begins with the parameter at fault
  if (name === "since" || name === "until") {
    const reversed = message.includes("later than since");
    return problem(
      reversed ? "This range ends before it begins" : `“${param(name)}” is not a time`,
      "Choose another range above.",
      here({ since: null, until: null }),
      "Reset the range",
    );
  }
  return param(name)
    ? problem(
        `This link's “${name}” is not valid`,
        capital(message),
        here({ [name]: null }),
        "Leave it out",
      )
    : problem("This link is not valid", capital(message), location.pathname, "Clear the filters");
}
