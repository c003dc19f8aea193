// The list of photos: adding, removing and ordering them, and what is shown and said about their progress.

import { Card } from "./card.js";
import { byId, count } from "./dom.js";
import { Lanes } from "./lanes.js";

// Enough for the server to batch, and under a browser's six connections to a host.
const LANES = 4;

export class Gallery {
  /** In the order on show. */
  cards = [];
  #lanes = new Lanes(LANES);
  #previewLane = new Lanes(1);
  #lastRemoved = [];
  #whenEmpty = byId("progress").textContent;
  #server;
  #options;
  #store;

  constructor(server, options, store) {
    [this.#server, this.#options, this.#store] = [server, options, store];
    byId("clear").addEventListener("click", (event) => event.detail > 1 || this.remove(this.cards));
    byId("undo").addEventListener("click", (event) => event.detail > 1 || this.#undoRemoval());
    byId("order").addEventListener("change", () => this.#sort());
    byId("retry").addEventListener("click", () => {
      byId("order").focus(); // The pressed button is about to be hidden.
      this.refresh(this.cards.filter((card) => card.state === "failure"));
    });
  }

  /** Each of `files` is {file, name}. One that is here already is left as it is. */
  add(files) {
    const here = new Map(this.cards.map(({ photo }) => [photo.name.toLowerCase(), photo.file]));
    const first =
      Math.min(0, ...[...this.cards, ...this.#lastRemoved].map(({ photo }) => photo.place)) - files.length;
    const photos = files.flatMap(({ file, name }, index) => {
      const twin = here.get(name.toLowerCase());
      if (twin?.size === file.size && twin.lastModified === file.lastModified) return [];
      name = unusedName(name, here);
      here.set(name.toLowerCase(), file);
      return { id: crypto.getRandomValues(new Uint32Array(2)).join("-"), place: first + index, name, file };
    });
    for (const photo of photos) this.#store.savePhoto(photo);
    this.restore(photos.map((photo) => ({ photo })));
    this.announce(`Added ${count(photos.length, "photo")}.`);
  }

  /** Each of `entries` is {photo, saved}, as the store keeps them. */
  restore(entries) {
    const cards = entries.map(({ photo, saved }) => new Card(photo, this, saved));
    this.cards = [...cards, ...this.cards];
    this.#sort();
    this.refresh(cards);
  }

  async refresh(cards = this.cards, again = false) {
    this.#showProgress();
    await this.#server.ready(); // The styles are not known before.
    const queries = this.#options.queries();
    for (const card of this.cards) {
      if (!cards.includes(card)) continue;
      if (queries) card.caption(queries, again);
      this.save(card);
    }
    this.#showProgress();
  }

  remove(cards) {
    const place = this.cards.indexOf(cards[0]);
    this.#lastRemoved = cards.map(({ photo, saved }) => ({ photo, saved }));
    for (const card of cards) {
      card.dispose();
      this.#store.forget(card.photo.id);
    }
    this.cards = this.cards.filter((card) => card.element.isConnected);
    ((this.cards[place] ?? this.cards.at(-1))?.removeButton ?? byId("choose")).focus();
    this.announce(`Removed ${count(cards.length, "photo")}.`);
    this.#showProgress();
  }

  caption(file, query, signal, onState) {
    return this.#lanes.run(() => this.#server.caption(file, query, signal, onState));
  }

  preview(file, signal) {
    return this.#previewLane.run(() => this.#server.preview(file, signal));
  }

  save(card) {
    this.#store.saveCard(card.photo.id, card.saved);
  }

  /** A screen reader hears the outcome once, not each photo of a hundred. */
  changed() {
    this.#showProgress();
    if (this.cards.some((card) => card.state === "pending")) return this.announce("");
    if (!document.activeElement.matches(".card :is(.caption, input)")) this.#sort();
    const results = this.cards.length === 1 ? this.cards[0].results : [];
    const texts = results.map((result) => (result.state === "failure" ? result.error : result.text));
    this.announce([byId("progress").textContent, ...new Set(texts)].join(" "));
  }

  announce(text) {
    byId("spoken").textContent = text;
  }

  #undoRemoval() {
    const entries = this.#lastRemoved.splice(0);
    const here = new Set(this.cards.map(({ photo }) => photo.name.toLowerCase()));
    for (const { photo, saved } of entries) {
      photo.name = unusedName(photo.name, here);
      this.#store.savePhoto(photo);
      this.#store.saveCard(photo.id, saved);
    }
    this.restore(entries);
    byId("order").focus();
    this.announce(`Brought back ${count(entries.length, "photo")}.`);
  }

  #sort() {
    const byReliability = byId("order").value === "reliability";
    this.cards.sort(
      (a, b) => (byReliability && a.reliability - b.reliability) || a.photo.place - b.photo.place,
    );
    // Only those out of place are moved, because moving an element takes the focus from it.
    let next = byId("photos").firstElementChild;
    for (const { element } of this.cards) {
      if (element === next) next = next.nextElementSibling;
      else byId("photos").insertBefore(element, next);
    }
  }

  #showProgress() {
    const total = this.cards.length;
    const [done, failed] = ["success", "failure"].map(
      (state) => this.cards.filter((card) => card.state === state).length,
    );
    const progress = `${done} of ${count(total, "photo")} captioned${failed ? `, ${failed} failed` : ""}.`;
    byId("progress").textContent = total ? progress : this.#whenEmpty;
    byId("actions").hidden = !total;
    byId("retry").hidden = !failed;
    byId("undo").hidden = !this.#lastRemoved.length;
    byId("boxed").hidden = !this.cards.some((card) => card.hasBoxes);
  }
}

/** Every pasted picture is called image.png, and a download needs a name for each. */
function unusedName(name, taken) {
  let candidate = name;
  for (let number = 2; taken.has(candidate.toLowerCase()); number++) {
    candidate = name.replace(/(\.[^./]*)?$/, ` (${number})$1`);
  }
  return candidate;
}
