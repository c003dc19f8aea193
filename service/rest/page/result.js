// One photo's caption in one style. The last caption stays while a new one is on its way, or fails.

import { copyButton } from "./clipboard.js";
import { fillList, fromTemplate } from "./dom.js";

const DESCRIBES_BOXES =
  "This caption describes the boxes. Style, several sentences and reading text do not apply to it, nor does the large model.";
const OUTCOMES = {
  outscored: " The large model's caption fitted less well.",
  rejected: " The large model's answers failed the checks.",
  failed: " The large model did not answer.",
};

export class Result {
  state = "pending";
  error = "";
  /** The query that `reply` answers. */
  query;
  reply;
  /** A person's own wording, which no later reply replaces: {style, text}, and the {query, reply} that it corrects. */
  edit;
  /** What Escape goes back to. */
  #editBeforeTyping;
  #waitingFor = "Waiting…";

  constructor(name, style, { onEdit, onRewrite, announce }) {
    this.style = style;
    this.element = fromTemplate("result");
    this.#part("h3").textContent = style;
    for (const button of this.element.querySelectorAll("button")) {
      button.setAttribute("aria-label", `${button.textContent}: ${name}, ${style}`);
    }
    copyButton(this.#part(".copy"), () => ({ text: this.text }), announce);
    this.#part(".rewrite").addEventListener("click", () => this.state === "pending" || onRewrite());
    this.#allowEditing(`Caption: ${name}, ${style}`, onEdit);
    this.#show();
  }

  get text() {
    return this.edit?.text ?? this.reply?.caption ?? "";
  }

  /** The large model does not describe boxes, and no reply replaces an edit. */
  get canBeRewritten() {
    return Boolean(this.reply) && !this.reply.regions && !this.edit;
  }

  /** Takes the edit that is stored, even under the cursor. Says whether that changed anything. */
  adopt(edit) {
    if (edit?.text === this.edit?.text) return false;
    this.edit = this.#editBeforeTyping = edit;
    if (!this.reply) this.succeed(edit.query, edit.reply);
    this.#show();
    this.#showText();
    return true;
  }

  /** Says whether the caption on show was written for the boxes on show. */
  compareBoxes(regions) {
    const own = new URLSearchParams((this.edit ?? this).query).getAll("region");
    let note = "This caption was written for other boxes.";
    if (String(own) === String(regions)) note = own.length ? DESCRIBES_BOXES : "";
    else if (!own.length) note = "This caption is for the whole photo, not the boxes.";
    else if (!regions.length) note = "This caption was written for boxes that are gone.";
    this.#part(".boxed").textContent = note;
  }

  /** Nothing is on its way any more. */
  rest() {
    if (this.reply) this.succeed(this.query, this.reply);
    else this.wait("Waiting…");
  }

  wait(reason) {
    [this.state, this.#waitingFor] = ["pending", reason];
    this.#show();
  }

  fail(error) {
    [this.state, this.error] = ["failure", error];
    this.#show();
  }

  succeed(query, reply) {
    [this.state, this.query, this.reply] = ["success", query, reply];
    this.#show();
  }

  #allowEditing(label, onEdit) {
    const field = this.#part(".caption");
    const setEdit = (edit) => {
      if (edit?.text === this.edit?.text) return;
      this.edit = edit;
      this.#show();
      onEdit(edit);
    };
    field.setAttribute("aria-label", label);
    field.addEventListener("input", () => {
      const { style, query, reply } = this;
      const text = field.innerText.replace(/\s+/g, " ").trim();
      setEdit(text && text !== reply.caption ? { style, text, query, reply } : undefined);
    });
    field.addEventListener("focus", () => (this.#editBeforeTyping = this.edit));
    field.addEventListener("blur", () => this.#showText());
    field.addEventListener("keydown", (event) => {
      // After Shift+Enter the typing goes on, and the line break is kept as a space.
      if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)))
        return;
      event.preventDefault();
      this.#part(".copy").focus();
      if (event.key === "Escape") setEdit(this.#editBeforeTyping);
    });
    this.#part(".edit").addEventListener("click", () => {
      field.focus();
      getSelection().selectAllChildren(field);
      getSelection().collapseToEnd();
    });
    this.#part(".revert").addEventListener("click", () => {
      this.#part(".edit").focus(); // The pressed button is about to be hidden.
      setEdit(undefined);
    });
  }

  #show() {
    const { reply, state } = this;
    this.element.dataset.state = state;
    this.element.hidden = state === "failure" && !reply;
    this.#part(".success").hidden = !reply;
    this.#part(".pending").textContent = reply ? "" : this.#waitingFor;
    if (!reply) return;
    if (document.activeElement !== this.#part(".caption")) this.#showText();
    this.#part(".review").hidden = !reply.review || Boolean(this.edit);
    this.#part(".caption").lang = (this.edit ?? this).reply.language ?? "en";
    this.#part(".rewrite").hidden = !this.canBeRewritten;
    const isFast = reply.written_by !== "writer";
    this.#part(".author").classList.toggle("fast", isFast);
    this.#part(".author").textContent =
      `Written by the ${isFast ? "fast" : "large"} model.${OUTCOMES[reply.writer_outcome] ?? ""}`;
    this.#part(".original").hidden = this.#part(".revert").hidden = !this.edit;
    this.#part(".original").textContent = `Edited. The model wrote: ${reply.caption}`;
    fillList(
      this.#part(".alternatives"),
      reply.alternatives.map((one) => `${one.caption} (${percent(one.confidence)})`),
    );
    const status = { pending: this.#waitingFor, failure: "This is the earlier caption." }[state];
    this.#part(".figures").textContent = status ?? figures(reply);
  }

  #showText() {
    const field = this.#part(".caption");
    if (field.textContent !== this.text) field.textContent = this.text;
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }
}

function figures({ reliability, confidence, milliseconds }) {
  const trust =
    reliability == null ? `${percent(confidence)} confidence` : `${percent(reliability)} reliable`;
  return `${trust} · ${Math.round(milliseconds)} ms`;
}

function percent(share) {
  return `${Math.round(100 * share)}%`;
}
