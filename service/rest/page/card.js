// One photo: its preview, its boxes, and a result for each style.

import { Boxes } from "./boxes.js";
import { arrange, fromTemplate } from "./dom.js";
import { showFacts } from "./facts.js";
import { Preview } from "./preview.js";
import { Result } from "./result.js";

const NOT_FOR_REGIONS = ["style", "detailed", "read_text", "context", "writer", "language", "instructions"];
const REWRITING_TEMPERATURE = 0.7;

export class Card {
  /** Those on show: the ones that the options ask for, then every other that has been edited. */
  results = [];
  #wanted = [];
  /** By style. One that is not on show keeps its caption. */
  #everyResult = new Map();
  /** For each wanted result, its query and the means to drop its request. */
  #requests = new Map();
  #boxes;
  #host;
  #store;
  #preview;
  #removed = new AbortController();

  /** Takes what the getter `entry` gives, where `photo` is {id, place, name, file}. `host` is the gallery. */
  constructor({ photo, saved, edits, boxes }, host, store) {
    [this.photo, this.#host, this.#store] = [photo, host, store];
    this.element = fromTemplate("card");
    this.#part("h2").textContent = photo.name;
    this.removeButton = this.#part(".remove");
    this.removeButton.setAttribute("aria-label", `Remove ${photo.name}`);
    // By a double click's second half, the next photo's button has moved under the pointer.
    this.removeButton.addEventListener("click", (event) => event.detail > 1 || host.remove(this));
    this.removeButton.addEventListener(
      "keydown",
      (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
    );
    this.#part(".retry").setAttribute("aria-label", `Try again: ${photo.name}`);
    this.#part(".retry").addEventListener("click", () => {
      this.removeButton.focus(); // The pressed button is about to be hidden.
      host.refresh([this]);
    });
    this.#boxes = new Boxes(this.element, photo.name, () => {
      store.saveBoxes(photo.id, this.#boxes.saved);
      this.#show();
      host.refresh([this]);
    });
    this.#preview = new Preview(this.#part(".preview"), photo, (file) =>
      host.preview(file, this.#removed.signal),
    );
    for (const [style, { query, reply }] of saved.results)
      if (reply) this.#result(style).succeed(query, reply);
    this.#wanted = saved.shown.map((style) => this.#result(style));
    this.adopt({ edits, boxes });
    this.#show();
  }

  get entry() {
    const results = [...this.#everyResult.values()];
    return {
      photo: this.photo,
      saved: {
        results: results
          .filter((one) => one.reply)
          .map(({ style, query, reply }) => [style, { query, reply }]),
        shown: this.#wanted.map((result) => result.style),
      },
      edits: results.flatMap((result) => result.edit ?? []),
      boxes: this.#boxes.saved,
    };
  }

  get hasBoxes() {
    return this.#boxes.regions.length > 0;
  }

  get state() {
    const states = this.#wanted.map((result) => result.state);
    return ["pending", "failure", "success"].find((state) => states.includes(state)) ?? "pending";
  }

  /** The lowest of its captions'. One that needs review is below all others, and no caption is lower still. */
  get reliability() {
    const rank = ({ reply }) =>
      reply ? (reply.reliability ?? reply.confidence) - (reply.review ? 2 : 0) : -3;
    return Math.min(...this.#wanted.map(rank));
  }

  /** Takes the edits and boxes that are stored. Says whether the boxes were other than its own. */
  adopt({ edits, boxes }) {
    const byStyle = new Map(edits.map((edit) => [edit.style, edit]));
    for (const style of byStyle.keys()) this.#result(style);
    const edited = [...this.#everyResult].filter(([style, result]) => result.adopt(byStyle.get(style)));
    const reboxed = this.#boxes.adopt(boxes);
    if (edited.length || reboxed) this.#show();
    return reboxed;
  }

  /** Requests what is neither answered nor on its way; with `again`, everything. */
  caption(queries, again) {
    const wanted = this.hasBoxes ? [this.#forRegions(queries[0])] : queries;
    const results = wanted.map((query) => this.#result(query.get("style") ?? "regions"));
    for (const result of this.#wanted) if (!results.includes(result)) this.#drop(result);
    results.forEach((result, index) => {
      const query = String(wanted[index]);
      if (!again && this.#requests.get(result)?.query === query) return;
      this.#drop(result);
      if (!again && result.query === query) result.succeed(query, result.reply);
      else this.#request(result, query);
    });
    this.#wanted = results;
    this.#show();
    this.#store.saveReplies(this.photo.id, this.entry.saved);
  }

  /** Those on show that need review, and that the large model could do again. */
  get doubtful() {
    return this.#wanted.filter((one) => one.state === "success" && one.canBeRewritten && one.reply.review);
  }

  /** The new caption answers the same query as the old one, so it stays until the options change. */
  rewrite(results) {
    for (const result of results) {
      const sent = this.#withContext(result.query);
      sent.set("writer", "always");
      // At no temperature, the large model would only say the same again.
      if (result.reply.writer_outcome && result.reply.writer_outcome !== "failed") {
        sent.set("temperature", Math.max(sent.get("temperature"), REWRITING_TEMPERATURE));
        sent.delete("seed");
      }
      this.#drop(result);
      this.#request(result, result.query, sent, result.reply);
    }
    this.#show();
    this.#host.changed();
  }

  /** Drops its requests, and keeps the captions that it has. */
  pause() {
    for (const result of this.#requests.keys()) this.#drop(result);
    this.#show();
  }

  dispose() {
    this.#removed.abort();
    this.pause();
    this.#preview.dispose();
    this.element.remove();
  }

  #result(style) {
    const onEdit = (edit) => {
      this.#store.saveEdit(this.photo.id, style, edit);
      this.#show(style);
      this.#host.showProgress();
    };
    const onRewrite = () => this.rewrite([this.#result(style)]);
    const listener = { announce: (text) => this.#host.announce(text), onEdit, onRewrite };
    if (!this.#everyResult.has(style))
      this.#everyResult.set(style, new Result(this.photo.name, style, listener));
    return this.#everyResult.get(style);
  }

  /** Regions have a network of their own, with its own style. */
  #forRegions(query) {
    const regions = this.#boxes.regions.map((region) => ["region", region]);
    const others = [...query].filter(([name]) => !NOT_FOR_REGIONS.includes(name));
    return new URLSearchParams([...others, ...regions, ["ordered", this.#boxes.ordered]]);
  }

  /** The file's name is the context, unless the query has an empty one or asks about boxes. */
  #withContext(query) {
    const sent = new URLSearchParams(query);
    if (sent.has("context") || sent.has("region")) sent.delete("context");
    else sent.set("context", this.photo.file.name);
    return sent;
  }

  /** With `earlier`, that reply stays unless the large model gives a new one. */
  async #request(result, query, sent = this.#withContext(query), earlier = null) {
    const controller = new AbortController();
    const { signal } = controller;
    this.#requests.set(result, { query, controller });
    result.wait("Waiting…");
    try {
      const reply = await this.#host.caption(
        this.photo.file,
        sent,
        signal,
        (text) => signal.aborted || result.wait(text),
      );
      if (signal.aborted) return;
      const stays = earlier && reply.written_by !== "writer";
      result.succeed(query, stays ? { ...earlier, writer_outcome: reply.writer_outcome } : reply);
      this.#preview.retry();
    } catch (error) {
      if (signal.aborted || (error.cause && this.#host.blamesOptions(error.cause))) return;
      result.fail(error.message);
    }
    this.#requests.delete(result);
    this.#show();
    this.#store.saveReplies(this.photo.id, this.entry.saved);
    this.#host.changed();
  }

  #drop(result) {
    this.#requests.get(result)?.controller.abort();
    this.#requests.delete(result);
    result.rest();
  }

  #show(justEdited) {
    // A caption must not go from under the cursor at the moment when it is empty, or its edit is undone.
    const stays = (one) =>
      one.edit || one.style === justEdited || one.element.querySelector(".caption:focus");
    const others = [...this.#everyResult.values()].filter((one) => !this.#wanted.includes(one) && stays(one));
    const results = (this.results = [...this.#wanted, ...others]);
    arrange(this.#part(".captions"), results);
    for (const result of results) result.compareBoxes(this.#boxes.regions);
    const errors = new Set(results.filter((one) => one.state === "failure").map((one) => one.error));
    this.#part(".failure").hidden = !errors.size;
    this.#part(".error").textContent = [...errors].join(" ");
    const answered = results.find((result) => result.reply);
    this.#preview.image.alt = (results.find((result) => result.edit) ?? answered)?.text ?? "";
    showFacts(this.#part(".facts"), answered?.reply);
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }
}
