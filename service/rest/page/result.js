// One photo's caption in one style. The last caption stays while a new one is on its way, or fails.

import { copyButton } from "./clipboard.js";
import { fillList, fromTemplate } from "./dom.js";

export class Result {
  state = "pending";
  error = "";
  /** The query that `reply` answers. */
  query;
  reply;
  /** A person's own wording, which no later reply replaces. */
  edit;
  #waitingFor = "Waiting…";

  constructor(name, style, { onEdit, announce }, saved = {}) {
    this.style = style;
    ({ query: this.query, reply: this.reply, edit: this.edit } = saved);
    if (this.reply) this.state = "success";
    this.element = fromTemplate("result");
    this.#part("h3").textContent = style;
    for (const button of this.element.querySelectorAll("button")) {
      button.setAttribute("aria-label", `${button.textContent}: ${name}, ${style}`);
    }
    copyButton(this.#part(".copy"), () => ({ text: this.text }), announce);
    this.#allowEditing(`Caption: ${name}, ${style}`, onEdit);
    this.#show();
  }

  get text() {
    return this.edit ?? this.reply?.caption ?? "";
  }

  get saved() {
    return { query: this.query, reply: this.reply, edit: this.edit };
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
    const setEdit = (text) => {
      this.edit = text && text !== this.reply.caption ? text : undefined;
      this.#show();
      onEdit();
    };
    field.setAttribute("aria-label", label);
    field.addEventListener("input", () => setEdit(field.innerText.replace(/\s+/g, " ").trim()));
    field.addEventListener("blur", () => this.#showText());
    field.addEventListener("keydown", (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      this.#part(".copy").focus();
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
    this.#part(".original").hidden = this.#part(".revert").hidden = this.edit === undefined;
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
