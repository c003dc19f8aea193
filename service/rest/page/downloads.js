// Taking the captions away: on the clipboard, or as files that `unicap-train add-style` reads.

import { copyButton } from "./clipboard.js";
import { byId, count } from "./dom.js";
import { zip } from "./zip.js";

const COLUMNS = [
  "file_name",
  "caption",
  "style",
  "edited",
  "kind",
  "reliability",
  "confidence",
  "tags",
  "text",
];
const FILES = {
  csv: ["captions.csv", csv],
  jsonl: ["captions.jsonl", (cards) => new Blob(rows(cards).map((row) => `${JSON.stringify(row)}\n`))],
  sidecars: ["sidecars.zip", (cards) => zip(sidecars(cards))],
  photos: [
    "photos.zip",
    (cards) => zip([...cards.map(({ photo }) => [safePath(photo.name), photo.file]), ...sidecars(cards)]),
  ],
};

export function offerDownloads(gallery, notify) {
  const captioned = () => gallery.cards.filter((card) => card.results.some((result) => result.reply));
  const everyCaption = () => {
    const lines = rows(captioned()).map((row) => `${asCell(row.file_name)}\t${asCell(row.caption)}`);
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
    const [cards, [name, make]] = [captioned(), FILES[target.value]];
    if (!cards.length) return notify("No photo has a caption yet.");
    const left = gallery.cards.length - cards.length;
    try {
      save(name, await make(cards));
      notify(left ? `${name} leaves out ${count(left, "photo")} with no caption.` : "");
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

/** One for each caption on show. */
function rows(cards) {
  return cards.flatMap(({ photo, results }) =>
    results
      .filter((result) => result.reply)
      .map(({ reply: { milliseconds, ...reply }, text, edit }) => ({
        file_name: photo.name,
        ...reply,
        caption: text,
        edited: edit !== undefined,
      })),
  );
}

function csv(cards) {
  const table = rows(cards).map(({ tags = [], text = [], ...row }) => {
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

/** a.txt, or a.jpg.txt where a.png is there too. Of several styles it holds the edited one, or else the first. */
function sidecars(cards) {
  const stem = (name) => name.replace(/\.[^./]*$/, "");
  const byStem = Map.groupBy(cards, ({ photo }) => stem(photo.name).toLowerCase());
  return cards.map(({ photo: { name }, results }) => {
    const { text } = results.find((result) => result.edit) ?? results.find((result) => result.reply);
    const alone = byStem.get(stem(name).toLowerCase()).length === 1;
    return [`${safePath(alone ? stem(name) : name)}.txt`, new Blob([`${text}\n`])];
  });
}

/** On Linux a file's name may hold backslashes, which Windows would follow out of the folder. */
function safePath(name) {
  return name.replaceAll("\\", "_");
}
