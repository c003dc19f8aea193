// A card's picture: the file itself, or the server's JPEG of one that the browser cannot show.

export class Preview {
  image;
  #none;
  #photo;
  #ask;

  /** `ask(file)` resolves to the server's JPEG. */
  constructor(element, photo, ask) {
    [this.#photo, this.#ask] = [photo, ask];
    [this.image, this.#none] = ["img", "button"].map((name) => element.querySelector(name));
    this.#none.setAttribute("aria-label", `No preview. Load it again: ${photo.name}`);
    this.#none.addEventListener("click", () => this.retry());
    // Markup, such as an SVG with its scripts, never gets an address of this page's origin.
    if (/xml|html/.test(photo.file.type)) this.#askServer();
    else this.#show(photo.file, () => this.#askServer()); // HEIC, RAW and TIFF fail in most browsers.
  }

  /** If it has failed. */
  retry() {
    if (this.image.hidden) this.#askServer();
  }

  dispose() {
    URL.revokeObjectURL(this.image.src);
  }

  async #askServer() {
    const showNone = (none) => ([this.image.hidden, this.#none.hidden] = [none, !none]);
    this.dispose();
    this.image.removeAttribute("src");
    showNone(false);
    const jpeg = await this.#ask(this.#photo.file).catch(() => null);
    if (jpeg) this.#show(jpeg, () => showNone(true));
    else showNone(true);
  }

  #show(blob, onerror) {
    Object.assign(this.image, { onerror, src: URL.createObjectURL(blob) });
  }
}
