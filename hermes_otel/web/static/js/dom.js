// Building and updating elements. A string only ever becomes a text node, never markup.

const EVENTS =
  "click input change submit keydown blur pointerdown pointermove pointerup pointercancel";
const HANDLERS = EVENTS.split(" ").map((name) => `on${name}`);

const tags = new WeakMap(); // what each element was built as, without the classes that vary

export const h = (tag, ...rest) => build(tag, (name) => document.createElement(name), rest);
export const svg = (tag, ...rest) =>
  build(tag, (name) => document.createElementNS("http://www.w3.org/2000/svg", name), rest);

/** `tag` is like "div.card.wide". Attributes are optional; null and false are left out. */
function build(tag, create, rest) {
  const [name, ...classes] = tag.split(".");
  const element = create(name);
  tags.set(element, tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (absent(value)) continue;
    if (key === "class") classes.push(value);
    else if (HANDLERS.includes(key)) element[key] = value;
    else element.setAttribute(key, value === true ? "" : value);
  }
  if (classes.length) element.setAttribute("class", classes.join(" "));
  element.append(...rest.flat(Infinity).filter((child) => !absent(child)));
  return element;
}

const absent = (value) => value === null || value === undefined || value === false;

/**
 * Make `old` look like `fresh` in place, so that focus, scrolling and selected text survive.
 * An element with a `data-key` stays the same element wherever it moves among its siblings.
 */
export function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else {
    const value = fresh.value;
    patchAttributes(old, fresh);
    patchChildren(old, fresh);
    // What is typed into a form stays until the form is sent.
    const followsUrl = old.matches("select, input:not(:focus)") && !old.form;
    if (followsUrl && old.value !== value) old.value = value;
    // Once it has been clicked, a box no longer follows its attribute.
    if (old.type === "checkbox") old.checked = fresh.checked;
  }
}

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    const setByReader = name === "open";
    if (!fresh.hasAttribute(name) && !setByReader) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
}

const identity = (node) => `${tags.get(node) ?? node.nodeName} ${node.dataset?.key}`;

function patchChildren(parent, fresh) {
  const unused = Map.groupBy([...parent.childNodes], identity);
  const children = [...fresh.childNodes].map((child) => {
    const old = unused.get(identity(child))?.shift();
    if (old) patch(old, child);
    return old ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    // An element that is moved loses the focus, so those in its way are moved instead.
    while (child !== next && child.contains(document.activeElement)) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}
