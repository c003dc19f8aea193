// Which photos there are: adding and removing them, in step with the store and so with the other tabs.

import { Card } from "./card.js";
import { count } from "./dom.js";
import { Lanes } from "./lanes.js";
import { nameFor } from "./names.js";

export class Album {
  cards = [];
  /** Entries, as the store takes them. */
  lastRemoved = [];
  #inTurn = new Lanes(1);
  #queuedSync;
  #store;
  #gallery;

  constructor(store, gallery) {
    [this.#store, this.#gallery] = [store, gallery];
  }

  /** Takes in what the other tabs have done. */
  sync() {
    return (this.#queuedSync ??= this.#inTurn.run(async () => {
      await null; // A free lane runs this at once, before the assignment above.
      this.#queuedSync = undefined;
      await this.#sync();
    }));
  }

  /** Each of `files` is {file, name}. One that is here already is left as it is. Resolves to how many were new. */
  add(files) {
    return this.#afterSync(() => {
      const taken = this.#names();
      const places = [...this.cards, ...this.lastRemoved].map(({ photo }) => photo.place);
      const first = places.reduce((least, place) => Math.min(least, place), 0) - files.length;
      const entries = files.flatMap(({ file, name }, index) => {
        name = nameFor({ file, name }, taken);
        if (taken.has(name.toLowerCase())) return [];
        taken.set(name.toLowerCase(), file);
        const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
        const photo = { id, place: first + index, name, file };
        return { photo, saved: { results: [], shown: [] }, edits: [] };
      });
      return this.#insert(entries);
    });
  }

  /** With no `card`, every photo of every tab. Asks first if edits would go, and resolves to how many photos went. */
  remove(card) {
    return this.#afterSync(async () => {
      const chosen = () => this.cards.filter((one) => !card || one === card);
      const edits = () => chosen().flatMap((one) => one.entry.edits.map((edit) => edit.text));
      // Another tab can be used while the question is open, so the answer holds only for the edits it was about.
      for (let agreed = []; edits().some((text) => !agreed.includes(text)); await this.#sync()) {
        agreed = edits();
        const photos = card ? card.photo.name : "all photos";
        if (!confirm(`Remove ${photos}, with ${count(agreed.length, "caption")} that you edited?`)) return 0;
      }
      const cards = chosen();
      if (cards.length) this.lastRemoved = cards.map((one) => one.entry);
      this.#store.remove(card?.photo.id);
      this.#dispose(cards);
      this.#gallery.rearranged([]);
      return cards.length;
    });
  }

  /** Resolves to how many photos came back. */
  undoRemoval() {
    const done = this.#afterSync(() => {
      const [taken, here] = [this.#names(), this.#ids()];
      const entries = this.lastRemoved.splice(0).filter(({ photo }) => !here.has(photo.id));
      for (const { photo } of entries) {
        photo.name = nameFor(photo, taken, () => false);
        taken.set(photo.name.toLowerCase(), photo.file);
      }
      return this.#insert(entries);
    });
    this.#afterSync(() => {}); // The store may hold a later edit than the one that was removed.
    return done;
  }

  #afterSync(action) {
    return this.#inTurn.run(() => this.#sync().then(action));
  }

  async #sync() {
    const entries = await this.#store.load(this.#ids());
    if (!entries) return;
    const gone = this.cards.filter(({ photo }) => !entries.has(photo.id));
    this.#dispose(gone);
    const reboxed = this.cards.filter((card) => {
      const entry = entries.get(card.photo.id);
      return entry && card.adopt(entry);
    });
    const added = [...entries.values()].filter((entry) => entry?.photo).map((entry) => this.#newCard(entry));
    if (gone.length || reboxed.length || added.length) this.#gallery.rearranged([...reboxed, ...added]);
  }

  async #insert(entries) {
    const keep = (entry) => this.#store.add(entry).then((copy) => copy && (entry.photo.file = copy));
    const isWorkedOn = ({ edits, boxes }) => edits.length || boxes?.regions.length;
    // A person's own work is shown as back only once a reload would find it.
    await Promise.all(entries.filter(isWorkedOn).map(keep));
    for (const entry of entries) if (!isWorkedOn(entry)) keep(entry);
    this.#gallery.rearranged(entries.map((entry) => this.#newCard(entry)));
    return entries.length;
  }

  #newCard(entry) {
    const card = new Card(entry, this.#gallery, this.#store);
    this.cards.push(card);
    return card;
  }

  #dispose(cards) {
    const gone = new Set(cards);
    for (const card of gone) card.dispose();
    this.cards = this.cards.filter((card) => !gone.has(card));
  }

  #ids() {
    return new Set(this.cards.map(({ photo }) => photo.id));
  }

  #names() {
    return new Map(this.cards.map(({ photo }) => [photo.name.toLowerCase(), photo.file]));
  }
}
