// Taking the captions away: on the clipboard, or as files that `unicap-train add-style` reads.

import { downloadZip } from "./client-zip-2.5.1.js"; // index.js of the npm package, unchanged.
import { copyButton } from "./clipboard.js";
import { byId, count } from "./dom.js";
import { nameFor } from "./names.js";

const COLUMNS = "file_name caption style edited kind reliability confidence tags text review written_by".split(" ");
const FILES = {
  csv: ["captions.csv", csv],
  jsonl: ["captions.jsonl", (photos) => new Blob(rows(photos).map((row) => `${JSON.stringify(row)}\n`))],
  sidecars: ["sidecars.zip", (photos) => zip(sidecars(photos))],
  photos: ["photos.zip", withPhotos],
};

export function offerDownloads(gallery, notify) {
  const everyCaption = () => {
    const lines = rows(captioned(gallery.cards)).map(
      (row) => `${asCell(row.file_name)}\t${asCell(row.caption)}`,
    );
    return { text: lines.join("\n"), spoken: count(lines.length, "caption") };
  };
  copyButton(byId("copy-all"), everyCaption, (text) => gallery.announce(text));

  const menu = byId("download");
  document.addEventListener("click", ({ target }) => (menu.open &&= menu.contains(target)));
  menu.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  const close = () => {
    menu.open = false;
    menu.querySelector("summary").focus();
  };
  menu.addEventListener("click", async ({ target }) => {
    if (target.localName !== "button") return;
    close();
    await gallery.sync();
    const [photos, [name, make]] = [captioned(gallery.cards), FILES[target.value]];
    if (!photos.length) return notify("No photo has a caption yet.");
    const left = gallery.cards.filter((card) => !card.results.some((result) => result.reply)).length;
    const missing = left ? [`${count(left, "photo")} with no caption`] : [];
    try {
      save(name, await make(photos, missing));
      notify(missing.length ? `${name} leaves out ${missing.join(", and ")}.` : "");
    } catch (error) {
      notify(error.message);
    }
  });
}

function save(download, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Each is {name, file, results}, with a name of its own. Two tabs can have added one name at once. */
function captioned(cards) {
  const [taken, photos] = [new Map(), new Map()];
  for (const { photo, results } of cards) {
    const name = nameFor(photo, taken);
    const key = name.toLowerCase();
    taken.set(key, photo.file);
    if (!photos.has(key)) photos.set(key, { name, file: photo.file, results: [] });
    photos.get(key).results.push(...results.filter((result) => result.reply));
  }
  return [...photos.values()].filter((photo) => photo.results.length);
}

/** One for each caption on show. */
function rows(photos) {
  return photos.flatMap(({ name, results }) =>
    results.map(({ reply: { milliseconds, ...reply }, text, edit }) => ({
      file_name: name,
      ...reply,
      caption: text,
      edited: Boolean(edit),
    })),
  );
}

function csv(photos) {
  const table = rows(photos).map(({ tags, text, ...row }) => {
    const cells = {
      ...row,
      tags: tags.map((tag) => tag.word).join(", "),
      text: text.map((line) => line.text).join(" / "),
    };
    return COLUMNS.map((column) => `"${asCell(String(cells[column] ?? "")).replaceAll('"', '""')}"`);
  });
  // Without the byte order mark, Excel does not read UTF-8.
  return new Blob(["\ufeff", ...[COLUMNS, ...table].map((cells) => `${cells.join(",")}\r\n`)]);
}

/** Text that a spreadsheet only shows: no control characters, and no start that it would take for a formula. */
function asCell(text) {
  const line = text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, " ");
  return /^[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20]/.test(line) ? `'${line}` : line;
}

/** A file that cannot be read is named in `missing`, and its sidecar goes without it. */
async function withPhotos(photos, missing) {
  const [files, lost] = [[], []];
  for (const { name, file } of photos) {
    const readable = await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => false);
    if (readable && file.size) files.push([name, file]);
    else lost.push(name);
  }
  if (lost.length) missing.push(`${count(lost.length, "file")} moved or changed since: ${lost.join(", ")}`);
  return zip([...files, ...sidecars(photos)]);
}

/** a.txt, or a.jpg.txt where a.png is there too. It holds a line for each edit, or else the first caption. */
function sidecars(photos) {
  const stem = (name) => name.replace(/\.[^./]*$/, "");
  const claims = Map.groupBy(
    photos.flatMap(({ name }) => [name, stem(name)]),
    (name) => name.toLowerCase(),
  );
  return photos.map(({ name, results }) => {
    const edited = results.filter((result) => result.edit);
    const lines = (edited.length ? edited : [results[0]]).map(({ text }) => `${text}\n`);
    const alone = claims.get(stem(name).toLowerCase()).length === 1;
    return [`${alone ? stem(name) : name}.txt`, new Blob(lines)];
  });
}

/** `files` is a list of [name, Blob]. */
async function zip(files) {
  if (files.length >= 0xffff) throw new Error("A zip made here holds up to 65,534 files. Download a CSV.");
  const response = downloadZip(files.map(([name, input]) => ({ name: safePath(name), input })));
  return response.blob().catch(() => {
    throw new Error("The browser has no room for this zip. Download the sidecars alone, or a CSV.");
  });
}

/** On Linux a file's name may hold backslashes, which Windows would follow out of the folder. */
function safePath(name) {
  return name.replaceAll("\\", "_");
}
