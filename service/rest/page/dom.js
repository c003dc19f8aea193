// Small helpers for the document. Text only ever goes in as textContent.

export const byId = (id) => document.getElementById(id);

export function fromTemplate(id) {
  return byId(id).content.firstElementChild.cloneNode(true);
}

export function fillList(list, texts) {
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent, dir: "auto" });
  list.replaceChildren(...texts.map(item));
}

/** Makes the items' elements the children of `parent`. The one with the focus is not moved: it would lose it. */
export function arrange(parent, items) {
  const wanted = new Set(items.map((item) => item.element));
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of wanted) {
    if (element === next || element.contains(document.activeElement)) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }
}

/** For a button whose work ends later. If the person has gone on by then, their keys must not land elsewhere. */
export function focusLater() {
  const pressed = document.activeElement;
  return (element) => [pressed, document.body].includes(document.activeElement) && element.focus();
}

/** A screen reader would repeat a live region that is given the same text again. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function count(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

let release = null;
let clickEnded = Promise.resolve();
addEventListener("mousedown", () => release ?? (clickEnded = new Promise((done) => (release = done))), true);
for (const type of ["mouseup", "dragend", "keydown", "change"]) {
  addEventListener(type, endClick, true);
}

function endClick({ type, target }) {
  // An open list of a <select> takes the mouseup, so its change counts as one.
  if (type === "change" && target.localName !== "select") return;
  if (release) setTimeout(release);
  release = null;
}

/** Pressing a button ends the typing in a field. If the page moved just then, the click would miss. */
export function afterClick(action) {
  return () => clickEnded.then(action);
}
