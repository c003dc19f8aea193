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

  offer(styles) {
    const select = this.#form.elements.style;
    const chosen = select.value || this.#wantedStyle;
    select.replaceChildren(...styles.map((style) => new Option(style, style, false, style === chosen)));
  }

  /** One query for each style that is wanted, or null while any field is invalid. */
  queries() {
    if (!this.#accepted) return null;
    const { style: select, compare } = this.#form.elements;
    const styles = compare.checked ? [...select.options].map((option) => option.value) : [select.value];
    const given = [...this.#accepted].filter(
      ([name, value]) => !["compare", "style"].includes(name) && value.trim(),
    );
    return styles.map((style) => new URLSearchParams([...given, ["style", style]]));
  }

  /** Marks the fields that the server refused, and gives its reasons under the fields' own labels. */
  refuse(problems) {
    const sentences = problems.map(({ name, detail }) => {
      const field = this.#fields.find((one) => one.name === name);
      if (field) this.#mark(field, detail);
      return `${field ? labelOf(field) : name === "region" ? "Boxes" : name}: ${detail}`;
    });
    return sentences.join(" ");
  }

  get #fields() {
    return [...this.#form.elements].filter((field) => field.name);
  }

  #check() {
    const { style, compare } = this.#form.elements;
    style.disabled = compare.checked;
    for (const field of this.#fields) this.#mark(field, null);
    const problems = this.#fields.map((field) => ({ name: field.name, detail: findProblem(field) }));
    const refusal = this.refuse(problems.filter((problem) => problem.detail));
    say(byId("refused"), refusal && `${refusal} Until then no option is applied, and new photos wait.`);
    this.#accepted = refusal ? null : new FormData(this.#form);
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
  const words = [...field.labels[0].childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
  return words
    .map((node) => node.data)
    .join("")
    .trim();
}

function findProblem(field) {
  if (!field.validity.valid) {
    if (field.pattern) return "Give a whole number of up to 18 digits.";
    return `Give a ${field.step === "any" ? "" : "whole "}number from ${field.min} to ${field.max}.`;
  }
  const { most, characters } = field.dataset;
  const entries = most
    ? field.value
        .split(",")
        .map((entry) => entry.trim())
        .filter(Boolean)
    : [field.value];
  if (entries.length > most) return `Give at most ${most}, not ${entries.length}.`;
  if (entries.some((entry) => [...entry].length > characters)) {
    return `Keep ${most ? "each" : "it"} to ${characters} characters or fewer.`;
  }
}
