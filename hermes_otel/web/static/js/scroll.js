// Keeps the reader's place: through Back and Forward, and while the page changes under them.

const SAVE_AFTER_MS = 200;
let destination = history.state?.scroll ?? null; // null to stay
let saving = null;

history.scrollRestoration = "manual"; // the browser would restore it before the view has loaded

export function saveScroll() {
  clearTimeout(saving);
  if (destination === null) history.replaceState({ ...history.state, scroll: scrollY }, "");
}

/** Where to scroll once the view that is loading has been drawn. */
export function setDestination(y) {
  clearTimeout(saving);
  destination = y;
}

export function scrollOnArrival() {
  if (destination !== null) scrollTo(0, destination);
  destination = null;
}

/** Runs `update`, then scrolls by as much as it moved what the reader was looking at. */
export function keepingPlace(update) {
  const anchors = anchorsOnScreen().map((element) => [element, topOf(element)]);
  update();
  const shifts = anchors
    .filter(([element]) => element.isConnected)
    .map(([element, before]) => topOf(element) - before)
    .sort((a, b) => a - b);
  // The median, so that the page does not follow one row to its new rank.
  const shift = shifts[Math.floor(shifts.length / 2)];
  if (shift) scrollBy(0, shift);
}

const topOf = (element) => element.getBoundingClientRect().top;

function anchorsOnScreen() {
  const onScreen = (selector) =>
    [...document.querySelectorAll(selector)].filter(
      (element) => topOf(element) >= 0 && topOf(element) < innerHeight,
    );
  const inUse = onScreen(".span-row.chosen, .span-row:focus-within");
  if (inUse.length || !scrollY) return inUse; // at the top, new work should come into sight
  return onScreen(".view :is(.card, [data-key]):not(.panel, .panel *, .index, .index *)");
}

addEventListener("scroll", () => {
  clearTimeout(saving);
  saving = setTimeout(saveScroll, SAVE_AFTER_MS);
});
addEventListener("pagehide", saveScroll);
addEventListener("popstate", ({ state }) => setDestination(state?.scroll ?? 0));
