// Keeps the photos, their captions and the options in this browser's IndexedDB, which all its tabs share.
//
// What a person made (`edits`, `boxes`) has rows of its own, written only when that person changes it. So a
// tab that saves the model's replies (`cards`) cannot touch it, however old its view is.

// Two servers behind one host differ only in their paths.
const NAME = `unicap ${new URL(".", location).pathname}`;
const PHOTO_TABLES = ["photos", "cards", "edits", "boxes"];

export class Store {
  #database;
  #onFailure;
  #otherTabs = new BroadcastChannel(NAME);
  #corrections = 0;
  #copying = 0;
  /** Ids of the photos of which this tab holds more than the browser agreed to store. */
  #unsaved = new Set();

  /**
   * `onFailure` is called when the browser refuses, as it does when its disk is full; `onChange` when another
   * tab has written; `onBlocked` with whether a tab of an earlier version still holds the database.
   */
  constructor({ onFailure, onChange, onBlocked }) {
    this.#onFailure = onFailure;
    this.#otherTabs.onmessage = onChange;
    this.#database = new Promise((resolve, reject) => {
      const request = indexedDB.open(NAME, 2);
      request.onblocked = () => onBlocked(true);
      request.onupgradeneeded = ({ oldVersion }) => {
        onBlocked(false);
        upgrade(request.transaction, oldVersion);
      };
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  }

  /**
   * By id, the {edits, boxes} of every photo, or null for one that is not safely stored. A photo that is not
   * among the ids `known` has its {photo, saved} too. Undefined if the store cannot be read.
   */
  async load(known) {
    const read = (table, ask) => this.#use([table], "readonly", ask).then((results) => results ?? []);
    const [stored = []] = await read("cards", (cards) => [cards.getAllKeys()]);
    const fresh = stored.filter((id) => !known.has(id));
    const rowsOf = (table) => (fresh.length ? read(table, (rows) => fresh.map((id) => rows.get(id))) : []);
    const [photos, cards] = [await rowsOf("photos"), await rowsOf("cards")];
    // The edits are read last, since the photos can keep a reader waiting while an album is being copied.
    const before = this.#corrections;
    const rows = await this.#use(["cards", "edits", "boxes"], "readonly", (cards, edits, boxes) => [
      cards.getAllKeys(),
      edits.getAll(),
      boxes.getAll(),
    ]);
    if (!rows) return;
    const [ids, edits, boxes] = rows;
    const entries = new Map(ids.map((id) => [id, { edits: [] }]));
    const extend = (id, fields) => Object.assign(entries.get(id) ?? {}, fields);
    for (const { id, ...edit } of edits) entries.get(id)?.edits.push(edit);
    for (const { id, ...drawn } of boxes) extend(id, { boxes: drawn });
    cards.forEach((card, index) => card && extend(card.id, { photo: photos[index], saved: card.saved }));
    for (const id of this.#unsaved) entries.set(id, null);
    // What was typed here in the meantime is newer than what was read.
    return before === this.#corrections ? entries : this.load(known);
  }

  /** Takes an entry as `load` gives it. Resolves to the stored file: outside a private window, a copy. */
  async add({ photo, saved, edits, boxes }) {
    const { id } = photo;
    this.#write(id, ["cards", "edits", "boxes"], (cardRows, editRows, boxRows) => {
      cardRows.put({ id, saved }, id);
      if (boxes) boxRows.put({ id, ...boxes }, id);
      for (const edit of edits) {
        // One that is there already was typed in another tab as the photo was being removed.
        editRows.add({ id, ...edit }, [id, edit.style]).onerror = (event) => event.preventDefault();
      }
    });
    // Apart from the rest, so that no edit waits while an album is being copied.
    this.#copying++;
    await this.#use(["photos"], "readwrite", (photos) => void photos.put(photo, id));
    this.#copying--;
    this.#otherTabs.postMessage(null);
    const [copy] = (await this.#use(["photos"], "readonly", (photos) => [photos.get(id)])) ?? [];
    return copy?.file;
  }

  /** Until a photo is copied, a reload would show neither it nor its edits. */
  get isCopying() {
    return this.#copying > 0;
  }

  /** Keeps the styles that only another tab has asked for, and does not bring back a photo that one removed. */
  saveReplies(id, { results, shown }) {
    this.#use(["cards"], "readwrite", (cards) => {
      cards.get(id).onsuccess = ({ target: { result: row } }) => {
        if (!row) return;
        cards.put({ id, saved: { results: [...new Map([...row.saved.results, ...results])], shown } }, id);
      };
    });
  }

  saveEdit(id, style, edit) {
    this.#correct(id, "edits", [id, style], edit);
  }

  saveBoxes(id, boxes) {
    this.#correct(id, "boxes", id, boxes);
  }

  /** With no `id`, every photo. */
  async remove(id) {
    await this.#use(PHOTO_TABLES, "readwrite", (photos, cards, edits, boxes) => {
      if (id) {
        for (const rows of [photos, cards, boxes]) rows.delete(id);
        edits.delete(IDBKeyRange.bound([id], [id, []]));
      } else for (const rows of [photos, cards, edits, boxes]) rows.clear();
      photos.transaction.commit();
    });
    this.#otherTabs.postMessage(null);
  }

  async loadSetting(name) {
    return (await this.#use(["options"], "readonly", (rows) => [rows.get(name)]))?.[0];
  }

  saveSetting(name, value) {
    this.#use(["options"], "readwrite", (rows) => {
      rows.put(value, name);
      rows.transaction.commit();
    });
  }

  #correct(id, table, key, value) {
    this.#corrections++;
    this.#write(id, [table], (rows) => {
      if (value) rows.put({ id, ...value }, key);
      else rows.delete(key);
      rows.transaction.commit(); // Left to itself it would wait for this page, which may be about to close.
    }).then(() => this.#otherTabs.postMessage(null));
  }

  async #write(id, tables, action) {
    if (!(await this.#use(tables, "readwrite", action))) this.#unsaved.add(id);
  }

  /** One transaction. Resolves to the results of the requests that `action` returns, or to nothing if it fails. */
  async #use(tables, mode, action) {
    try {
      const transaction = (await this.#database).transaction(tables, mode);
      const requests = action(...tables.map((table) => transaction.objectStore(table))) ?? [];
      await new Promise((oncomplete, onabort) => Object.assign(transaction, { oncomplete, onabort }));
      return requests.map((request) => request.result);
    } catch {
      this.#onFailure();
    }
  }
}

/** Version 1 has the edits and boxes inside the cards, and no card for a photo that was never sent. */
function upgrade(transaction, oldVersion) {
  for (const table of oldVersion ? ["edits", "boxes"] : [...PHOTO_TABLES, "options"]) {
    transaction.db.createObjectStore(table);
  }
  const [photos, cards, edits, boxes] = PHOTO_TABLES.map((table) => transaction.objectStore(table));
  const split = (id, { results = [], shown = [], boxes: drawn } = {}) => {
    if (drawn) boxes.put({ id, ...drawn }, id);
    for (const [style, { edit: text, query, reply }] of results) {
      if (text) edits.put({ id, style, text, query, reply }, [id, style]);
    }
    results = results.map(([style, { query, reply }]) => [style, { query, reply }]);
    cards.put({ id, saved: { results, shown } }, id);
  };
  photos.getAllKeys().onsuccess = ({ target: { result: ids } }) => {
    for (const id of ids) cards.get(id).onsuccess = ({ target }) => split(id, target.result?.saved);
  };
}
