// One photo: its preview, its boxes, and a result for each style.

import { Boxes } from "./boxes.js";
import { fromTemplate } from "./dom.js";
import { showFacts } from "./facts.js";
import { Result } from "./result.js";

const NOT_FOR_REGIONS = ["style", "detailed", "read_text"];

export class Card {
  /** Those on show. */
  results = [];
  /** By style. One that is not on show keeps its caption and its edit. */
  #everyResult = new Map();
  /** For each result on show, its query and the means to drop its request. */
  #requests = new Map();
  #boxes;
  #host;
  #image;
  #removed = new AbortController();

  /**
   * `photo` is {id, place, name, file}, and `saved` is what the getter of that name gave.
   * `host` is the gallery.
   */
  constructor(photo, host, saved = { results: [], shown: [] }) {
    this.photo = photo;
    this.#host = host;
    this.element = fromTemplate("card");
    this.#part("h2").textContent = photo.name;
    this.removeButton = this.#part(".remove");
    this.removeButton.setAttribute("aria-label", `Remove ${photo.name}`);
    // By a double click's second half, the next photo's button has moved under the pointer.
    this.removeButton.addEventListener("click", (event) => event.detail > 1 || host.remove([this]));
    this.removeButton.addEventListener(
      "keydown",
      (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
    );
    this.#part(".retry").setAttribute("aria-label", `Try again: ${photo.name}`);
    this.#part(".retry").addEventListener("click", () => {
      this.removeButton.focus(); // The pressed button is about to be hidden.
      host.refresh([this]);
    });
    this.#boxes = new Boxes(this.element, photo.name, saved.boxes, () => host.refresh([this]));
    this.#loadPreview();
    for (const [style, result] of saved.results) this.#result(style, result);
    this.#show(saved.shown.map((style) => this.#result(style)));
  }

  get saved() {
    const results = [...this.#everyResult].map(([style, result]) => [style, result.saved]);
    return { results, shown: this.results.map((result) => result.style), boxes: this.#boxes.saved };
  }

  get hasBoxes() {
    return this.#boxes.regions.length > 0;
  }

  get state() {
    const states = this.results.map((result) => result.state);
    return ["pending", "failure", "success"].find((state) => states.includes(state)) ?? "pending";
  }

  /** The lowest of its captions'. With no caption, it is lower than any. */
  get reliability() {
    return Math.min(...this.results.map(({ reply }) => reply?.reliability ?? reply?.confidence ?? -1));
  }

  /** Requests what is neither answered nor on its way; with `again`, everything. */
  caption(queries, again) {
    const wanted = this.hasBoxes ? [this.#forRegions(queries[0])] : queries;
    const results = wanted.map((query) => this.#result(query.get("style") ?? "regions"));
    for (const result of this.#requests.keys()) if (!results.includes(result)) this.#drop(result);
    results.forEach((result, index) => {
      const query = String(wanted[index]);
      if (!again && this.#requests.get(result)?.query === query) return;
      this.#drop(result);
      if (!again && result.query === query) result.succeed(query, result.reply);
      else this.#request(result, query);
    });
    this.#show(results);
  }

  dispose() {
    this.#removed.abort();
    for (const result of this.#requests.keys()) this.#drop(result);
    URL.revokeObjectURL(this.#image.src);
    this.element.remove();
  }

  #result(style, saved) {
    const listener = { announce: (text) => this.#host.announce(text), onEdit: () => this.#host.save(this) };
    if (!this.#everyResult.has(style)) {
      this.#everyResult.set(style, new Result(this.photo.name, style, listener, saved));
    }
    return this.#everyResult.get(style);
  }

  /** Regions have a network of their own, with its own style. */
  #forRegions(query) {
    const regions = this.#boxes.regions.map((region) => ["region", region]);
    const others = [...query].filter(([name]) => !NOT_FOR_REGIONS.includes(name));
    return new URLSearchParams([...others, ...regions, ["ordered", this.#boxes.ordered]]);
  }

  async #request(result, query) {
    const controller = new AbortController();
    const { signal } = controller;
    this.#requests.set(result, { query, controller });
    result.wait("Waiting…");
    try {
      const reply = await this.#host.caption(
        this.photo.file,
        query,
        signal,
        (text) => signal.aborted || result.wait(text),
      );
      if (!signal.aborted) result.succeed(query, reply);
    } catch (error) {
      if (!signal.aborted) result.fail(error.message);
    }
    if (signal.aborted) return;
    this.#requests.delete(result);
    this.#show(this.results);
    this.#host.save(this);
    this.#host.changed();
  }

  #drop(result) {
    this.#requests.get(result)?.controller.abort();
    this.#requests.delete(result);
  }

  #show(results) {
    // Putting an element back where it is would take the cursor out of a caption that is being edited.
    if (results.length !== this.results.length || results.some((one, index) => one !== this.results[index])) {
      this.#part(".captions").replaceChildren(...results.map((result) => result.element));
    }
    this.results = results;
    const errors = new Set(results.filter((one) => one.state === "failure").map((one) => one.error));
    this.#part(".failure").hidden = !errors.size;
    this.#part(".error").textContent = [...errors].join(" ");
    this.#part(".boxed").hidden = !this.hasBoxes;
    const answered = results.find((result) => result.reply);
    this.#image.alt = answered?.text ?? "";
    showFacts(this.#part(".facts"), answered?.reply);
  }

  #loadPreview() {
    const { file } = this.photo;
    this.#image = this.#part("img");
    const showNone = () => ([this.#image.hidden, this.#part(".preview p").hidden] = [true, false]);
    const askServer = async () => {
      URL.revokeObjectURL(this.#image.src);
      this.#image.removeAttribute("src");
      this.#image.addEventListener("error", showNone);
      const jpeg = await this.#host.preview(file, this.#removed.signal).catch(() => null);
      if (jpeg) this.#image.src = URL.createObjectURL(jpeg);
      else showNone();
    };
    // Markup, such as an SVG with its scripts, never gets an address of this page's origin.
    if (/xml|html/.test(file.type)) return askServer();
    this.#image.addEventListener("error", askServer, { once: true }); // HEIC, RAW and TIFF, in most browsers.
    this.#image.src = URL.createObjectURL(file);
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }
}
