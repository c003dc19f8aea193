// The CSV of `unicap alt --output`, read as `--apply` reads it. Only the cells of edited captions change.

const NEEDED = ["document", "place", "caption", "id"];
const FORMULA = /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]/;
const MOST_BYTES = 64 * 2 ** 20;

export class Sheet {
  name;
  /** Each has {document, place, fileName, caption, review, note, oldAlt, digest}. `caption` may be changed. */
  rows = [];
  #table;
  #delimiter;
  #captionColumn;

  static async open(file) {
    if (file.size > MOST_BYTES) throw new Error(`${file.name} is over 64 MiB.`);
    const bytes = await file.arrayBuffer();
    let text;
    try {
      text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    } catch {
      throw new Error(`${file.name} is not UTF-8 text. Save it as "CSV UTF-8".`);
    }
    for (const delimiter of ",;\t|") {
      const { data, errors } = Papa.parse(text, { delimiter });
      const top = data.findIndex((cells) => NEEDED.every((name) => names(cells).includes(name)));
      if (top < 0) continue;
      if (errors.length) throw new Error(`Row ${errors[0].row + 1} of ${file.name} has a stray quote.`);
      return new Sheet(file.name, data, top, delimiter);
    }
    throw new Error(`${file.name} has no row with the column names ${NEEDED.join(", ")}, as --output writes.`);
  }

  /** `top` is the number of the row with the columns' names. */
  constructor(name, table, top, delimiter) {
    const header = names(table[top]);
    [this.name, this.#table, this.#delimiter] = [name, table, delimiter];
    this.#captionColumn = header.indexOf("caption");
    for (const [number, cells] of table.entries()) {
      const cell = (column) => unguarded(cells[header.indexOf(column)] ?? "");
      const [id, caption] = [cell("id"), cell("caption")];
      if (number <= top || id.toLowerCase() === "id" || !(id || caption || cell("place"))) continue;
      if (!/^i[0-9a-f]{12}(-[0-9a-f]{12})?$/.test(id)) {
        throw new Error(`Row ${number + 1} of ${name} has no id as --output writes it.`);
      }
      this.rows.push({
        document: cell("document"),
        place: cell("place"),
        fileName: cell("file_name"),
        review: cell("review").toLowerCase() === "true" || Boolean(cell("note")),
        note: cell("note"),
        oldAlt: cell("old_alt"),
        digest: id.split("-")[1],
        caption,
        proposed: caption,
        number,
      });
    }
  }

  toBlob() {
    const table = this.#table.map((cells) => [...cells]);
    for (const { number, caption, proposed } of this.rows) {
      if (caption !== proposed) table[number][this.#captionColumn] = guarded(caption);
    }
    // A row at a time, or each would get as many cells as the first has.
    const lines = table.map((cells) => Papa.unparse([cells], { delimiter: this.#delimiter }));
    return new Blob(["\ufeff", lines.join("\r\n")], { type: "text/csv" });
  }
}

function names(cells) {
  return cells.map((cell) => cell.trim().toLowerCase());
}

/** On one line, and with an apostrophe where a spreadsheet would see a formula. `--apply` takes that off. */
function guarded(caption) {
  const line = caption.replace(/[ \p{Cc}\u2028-\u202e\u2066-\u2069]+/gu, " ").trim();
  return FORMULA.test(line) ? `'${line}` : line;
}

function unguarded(cell) {
  const text = cell.trim();
  return text.startsWith("'") && FORMULA.test(text.slice(1)) ? text.slice(1) : text;
}
