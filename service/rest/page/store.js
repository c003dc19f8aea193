// Keeps the photos, their captions and the options in this browser's IndexedDB, so that a reload loses nothing.

const TABLES = ["photos", "cards", "options"];

export class Store {
  #database;
  #onFailure;

  /** `onFailure` is called when the browser refuses, as it does when its disk is full. */
  constructor(onFailure) {
    this.#onFailure = onFailure;
    this.#database = (async () => {
      // Two servers behind one host differ only in their paths.
      const request = indexedDB.open(`unicap ${new URL(".", location).pathname}`, 1);
      request.onupgradeneeded = () => TABLES.forEach((table) => request.result.createObjectStore(table));
      return outcome(request);
    })();
  }

  async load() {
    const [photos = [], cards = [], options = []] = await Promise.all(
      TABLES.map((table) => this.#use(table, "readonly", (rows) => rows.getAll())),
    );
    const savedById = new Map(cards.map((card) => [card.id, card.saved]));
    return {
      photos: photos.map((photo) => ({ photo, saved: savedById.get(photo.id) })),
      options: options[0],
    };
  }

  savePhoto(photo) {
    this.#use("photos", "readwrite", (rows) => rows.put(photo, photo.id));
  }

  saveCard(id, saved) {
    this.#use("cards", "readwrite", (rows) => rows.put({ id, saved }, id));
  }

  saveOptions(options) {
    this.#use("options", "readwrite", (rows) => rows.put(options, "form"));
  }

  forget(id) {
    for (const table of ["photos", "cards"]) this.#use(table, "readwrite", (rows) => rows.delete(id));
  }

  async #use(table, mode, action) {
    try {
      const transaction = (await this.#database).transaction(table, mode);
      transaction.onabort = this.#onFailure;
      const request = action(transaction.objectStore(table));
      transaction.commit(); // Left to itself it would wait for this page, which may be about to close.
      return await outcome(request);
    } catch {
      this.#onFailure();
    }
  }
}

function outcome(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
