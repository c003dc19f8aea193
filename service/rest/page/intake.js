// The ways in: the file and folder pickers, a drop and a paste.

import { byId } from "./dom.js";

const SUFFIXES = byId("picker").accept.split(",");
// Hidden files, and the folders where a NAS or Windows keeps thumbnails and deleted photos.
const UNWANTED = /^(\.|(@eaDir|#recycle|\$RECYCLE\.BIN|__MACOSX)$)/i;

/** `onFiles` gets a list of {file, name}, and how many files in the folders were not pictures. */
export function watchForFiles({ onFiles, onLink }) {
  const take = (found) => {
    const isUnwanted = (part, depth) => depth > 0 && UNWANTED.test(part);
    const wanted = found.filter(({ name }) => !name.split("/").some(isUnwanted));
    // A file that was chosen by itself is tried whatever its name.
    const pictures = wanted.filter(
      ({ name }) => !name.includes("/") || SUFFIXES.some((end) => name.toLowerCase().endsWith(end)),
    );
    onFiles(pictures, wanted.length - pictures.length);
  };
  const pickers = { choose: byId("picker"), "choose-folder": byId("folder-picker") };
  for (const [id, picker] of Object.entries(pickers)) {
    byId(id).addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      const found = [...picker.files].map(named);
      take(picker.webkitdirectory ? found.sort(byName) : found);
      picker.value = ""; // So that the same file can be picked again.
    });
  }

  document.addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Word processors put a picture of the copied text beside the text.
    if (!files.length || (isField(event.target) && types.includes("text/plain"))) return;
    event.preventDefault();
    take([...files].map(named));
  });

  const highlight = (on) => document.body.classList.toggle("dragging", on);
  const isOurs = (event) => event.dataTransfer.types.includes("Files") || !isField(event.target);
  document.addEventListener("dragover", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", async (event) => {
    highlight(false);
    if (!isOurs(event)) return;
    event.preventDefault(); // The browser would leave the page to show what was dropped.
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    if (!items.length) return onLink();
    // The items can be read only until this handler first waits.
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? walk(entry) : [named(item.getAsFile())];
    });
    take((await Promise.all(found)).flat());
  });
}

function named(file) {
  return { file, name: file.webkitRelativePath || file.name || "image.png" };
}

function byName(first, second) {
  return first.name.localeCompare(second.name, undefined, { numeric: true });
}

async function walk(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) {
    // A file that cannot be opened still gets its card, which then shows that it failed.
    const file = await new Promise((resolve) => entry.file(resolve, () => resolve(new File([], entry.name))));
    return [{ file, name }];
  }
  const [reader, children] = [entry.createReader(), []];
  const nextBatch = () => new Promise((resolve) => reader.readEntries(resolve, () => resolve([])));
  // Chromium hands over a hundred entries at a time.
  for (let batch; (batch = await nextBatch()).length;) {
    children.push(...batch.filter((child) => !UNWANTED.test(child.name)));
  }
  return (await Promise.all(children.sort(byName).map(walk))).flat();
}

function isField(element) {
  return element.isContentEditable || element.matches?.("input:not([type=checkbox])");
}
