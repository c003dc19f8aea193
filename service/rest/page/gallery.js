// The list of photos: ordering and captioning them, and what is shown and said about their progress.

import { Album } from "./album.js";
import { arrange, byId, count, focusLater } from "./dom.js";
import { Lanes } from "./lanes.js";

// Enough for the server to batch, and under a browser's six connections to a host.
const LANES = 4;

export class Gallery {
  #lanes = new Lanes(LANES);
  #previewLane = new Lanes(1);
  #whenEmpty = byId("progress").textContent;
  #album;
  #server;
  #options;

  constructor(server, options, store) {
    [this.#server, this.#options, this.#album] = [server, options, new Album(store, this)];
    byId("clear").addEventListener("click", (event) => event.detail > 1 || this.remove());
    byId("undo").addEventListener("click", (event) => event.detail > 1 || this.#undoRemoval());
    byId("order").addEventListener("change", () => {
      store.saveSetting("order", byId("order").value);
      this.#sort();
    });
    byId("retry").addEventListener("click", () => {
      byId("order").focus(); // The pressed button is about to be hidden.
      this.refresh(this.cards.filter((card) => card.state === "failure"));
    });
    byId("rewrite").addEventListener("click", () => {
      byId("order").focus();
      for (const card of this.cards.filter((one) => one.doubtful.length)) card.rewrite(card.doubtful);
    });
  }

  /** In the order on show. */
  get cards() {
    return this.#album.cards;
  }

  sync() {
    return this.#album.sync();
  }

  async add(files) {
    this.announce(`Added ${count(await this.#album.add(files), "photo")}.`);
  }

  /** With no `card`, all of them. */
  async remove(card) {
    const [place, focus] = [this.cards.indexOf(card), focusLater()];
    const removed = await this.#album.remove(card);
    if (!removed) return;
    focus((this.cards[place] ?? this.cards.at(-1))?.removeButton ?? byId("choose"));
    this.announce(`Removed ${count(removed, "photo")}.`);
  }

  /** Photos have come or gone, and `cards` may need captions. */
  rearranged(cards) {
    this.#sort();
    this.refresh(cards);
  }

  async refresh(cards = this.cards, again = false) {
    const chosen = new Set(cards);
    this.showProgress();
    await this.#server.ready(); // The styles are not known before.
    const queries = this.#options.queries();
    if (queries) for (const card of this.cards) if (chosen.has(card)) card.caption(queries, again);
    this.showProgress();
    if (this.#settled) this.#sort();
  }

  /** Whether the fault is in the options. Then it would fail every photo, so they all wait. */
  blamesOptions(problem) {
    if (!this.#options.refuse(problem)) return false;
    for (const card of this.cards) card.pause();
    this.showProgress();
    return true;
  }

  caption(file, query, signal, onState) {
    return this.#lanes.run(() => this.#server.caption(file, query, signal, onState));
  }

  preview(file, signal) {
    return this.#previewLane.run(() => this.#server.preview(file, signal));
  }

  /** A screen reader hears the outcome once, not each photo of a hundred. */
  changed() {
    this.showProgress();
    if (!this.#settled) return this.announce("");
    this.#sort();
    const results = this.cards.length === 1 ? this.cards[0].results : [];
    const texts = results.map((result) => (result.state === "failure" ? result.error : result.text));
    this.announce([byId("progress").textContent, ...new Set(texts)].join(" "));
  }

  announce(text) {
    byId("spoken").textContent = text;
  }

  get #settled() {
    return this.cards.every((card) => card.state !== "pending");
  }

  async #undoRemoval() {
    const focus = focusLater();
    const restored = await this.#album.undoRemoval();
    focus(byId("order"));
    this.announce(`Brought back ${count(restored, "photo")}.`);
  }

  #sort() {
    const byReliability = byId("order").value === "reliability";
    this.cards.sort(
      (a, b) => (byReliability && a.reliability - b.reliability) || a.photo.place - b.photo.place,
    );
    // The card that is being typed in stays where it is on the screen.
    const field = byId("photos").querySelector(":is(.caption, input):focus");
    const top = field?.getBoundingClientRect().top;
    arrange(byId("photos"), this.cards);
    if (field) scrollBy(0, field.getBoundingClientRect().top - top);
  }

  showProgress() {
    const total = this.cards.length;
    const [done, failed] = ["success", "failure"].map(
      (state) => this.cards.filter((card) => card.state === state).length,
    );
    const progress = `${done} of ${count(total, "photo")} captioned${failed ? `, ${failed} failed` : ""}.`;
    byId("progress").textContent = total ? progress : this.#whenEmpty;
    byId("actions").hidden = !total;
    byId("retry").hidden = !failed;
    const doubtful = this.cards.flatMap((card) => card.doubtful).length;
    byId("rewrite").hidden = !doubtful;
    byId("rewrite").textContent = `Rewrite ${doubtful} to review`;
    byId("undo").hidden = !this.#album.lastRemoved.length;
    byId("boxed").hidden = !this.cards.some((card) => card.hasBoxes);
  }
}
