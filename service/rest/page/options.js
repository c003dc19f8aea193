// The options form. Apart from `compare`, its fields are named as /caption's parameters.

import { afterClick, byId, say } from "./dom.js";

export class OptionsForm {
  #form = byId("options");
  #wantedStyle;
  #accepted = new FormData();

  /** `onChange(again)` is called for each new state of the form, valid or not. */
  constructor(onChange) {
    for (const field of this.#fields) {
      const holder = field.closest("label").parentElement;
      if (holder.matches(".fields")) continue;
      const hint = holder.querySelector(".hint") ?? holder.appendChild(document.createElement("p"));
      Object.assign(hint, { id: `${field.name}-hint`, className: "hint" }).dataset.usual = hint.textContent;
      field.setAttribute("aria-describedby", hint.id);
    }
    const changed = (again) => {
      this.#check();
      onChange(again);
    };
    this.#form.addEventListener(
      "change",
      afterClick(() => changed(false)),
    );
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      // Enter in a field submits the form too, and its change has just asked for new captions.
      changed(document.activeElement.localName !== "input");
      this.#form.querySelector("[aria-invalid=true]")?.focus();
    });
  }

  get saved() {
    const values = Object.fromEntries(
      this.#fields.map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value]),
    );
    return { ...values, style: values.style || this.#wantedStyle };
  }

  restore(saved) {
    this.#wantedStyle = saved.style;
    for (const field of this.#fields) {
      if (field.name in saved) field[field.type === "checkbox" ? "checked" : "value"] = saved[field.name];
    }
    this.#check();
  }

  /** Takes GET /model. Without a writer, what was once chosen for one is not sent. */
  offer({ styles, writer }) {
    byId("writer").hidden = byId("writer").disabled = !writer;
    if (writer) this.#check();
    const select = this.#form.elements.style;
    const chosen = select.value || this.#wantedStyle;
    select.replaceChildren(...styles.map((style) => new Option(style, style, false, style === chosen)));
  }

  /** One query for each style that is wanted, or null while any field is invalid. */
  queries() {
    if (!this.#accepted) return null;
    const { style: select, compare, context } = this.#form.elements;
    const styles = compare.checked ? [...select.options].map((option) => option.value) : [select.value];
    const given = [...this.#accepted].filter(
      ([name, value]) => !["compare", "style", "context"].includes(name) && value.trim(),
    );
    if (!context.checked) given.push(["context", ""]); // Otherwise each card gives its file's name.
    return styles.map((style) => new URLSearchParams([...given, ["style", style]]));
  }

  /** Holds the options back if the server's `problem` lies in them, and says whether it does. */
  refuse({ fields = [], detail }) {
    const problems = fields.length
      ? this.#fields.map((field) => [field, fields.find(({ name }) => name === field.name)?.detail])
      : this.#mentionedIn(detail).map((field) => [field, detail]);
    return this.#holdBack(problems);
  }

  get #fields() {
    return [...this.#form.elements].filter((field) => field.name);
  }

  #check() {
    const { style, compare } = this.#form.elements;
    style.disabled = compare.checked;
    for (const field of this.#fields) this.#mark(field, null);
    this.#accepted = new FormData(this.#form);
    if (!this.#holdBack(this.#fields.map((field) => [field, findProblem(field)]))) say(byId("refused"), "");
  }

  /** Takes pairs of a field and its problem, if it has one. Says whether any has. */
  #holdBack(pairs) {
    const problems = pairs.filter(([, problem]) => problem);
    if (!problems.length) return false;
    for (const [field, problem] of problems) this.#mark(field, problem);
    const sentences = [...Map.groupBy(problems, ([, problem]) => problem)].map(
      ([problem, shared]) => `${shared.map(([field]) => labelOf(field)).join(" and ")}: ${problem}`,
    );
    say(byId("refused"), `${sentences.join(" ")} Until then no option is applied, and new photos wait.`);
    this.#accepted = null;
    return true;
  }

  /** Of two options in conflict the server blames neither. Its sentence names them, or quotes their words. */
  #mentionedIn(sentence) {
    const { prefix, keyword, avoid, neutral } = this.#form.elements;
    const words = (text) =>
      ` ${text
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu)
        ?.join(" ")} `;
    const quoted = sentence.match(/^(['"])(.+)\1 /)?.[2];
    if (!quoted) return this.#fields.filter(({ name }) => new RegExp(`\\b${name}s?\\b`).test(sentence));
    const holds = (field) => words(field.value).includes(words(quoted));
    const asking = [prefix, keyword].filter(holds);
    // To avoid a word is to avoid its plural too, so `avoid` need not hold what is quoted.
    return [...asking, neutral.checked && !holds(avoid) ? neutral : avoid];
  }

  #mark(field, problem) {
    field.setAttribute("aria-invalid", Boolean(problem));
    const hint = byId(`${field.name}-hint`);
    if (hint) {
      hint.textContent = problem ?? hint.dataset.usual;
      hint.classList.toggle("problem", Boolean(problem));
    }
    // Nobody would see a mark inside a closed section.
    if (problem)
      for (const section of this.#form.querySelectorAll("details")) section.open ||= section.contains(field);
  }
}

function labelOf(field) {
  const texts = [...field.labels[0].childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
  return texts.map((node) => node.data.trim()).join("");
}

function findProblem(field) {
  if (!field.validity.valid) {
    if (field.pattern) return "Give a whole number of up to 18 digits.";
    return `Give a ${field.step === "any" ? "" : "whole "}number from ${field.min} to ${field.max}.`;
  }
  const { most, characters } = field.dataset;
  const listed = field.value.split(",").flatMap((entry) => entry.trim() || []);
  const entries = most ? listed : [field.value];
  if (entries.length > most) return `Give at most ${most}, not ${entries.length}.`;
  if (entries.some((entry) => [...entry].length > characters)) {
    return `Keep ${most ? "each" : "it"} to ${characters} characters or fewer.`;
  }
}
