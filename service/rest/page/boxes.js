// Boxes on a photo's preview: drawn with a pointer, or typed.

import { afterClick } from "./dom.js";

const MOST = 8;
const LEAST_SIDE = 0.005;
const LEAST_DRAG = 0.02; // Anything smaller was a click.

export class Boxes {
  /** Each is "x0,y0,x1,y1" in fractions of the photo. */
  regions = [];
  #panel;
  #layer;
  #field;
  #order;
  #onChange;

  constructor(card, name, onChange) {
    this.#onChange = onChange;
    this.#layer = card.querySelector(".boxes");
    this.#panel = card.querySelector(".regions");
    this.#order = this.#panel.querySelector("input[type=checkbox]");
    this.#order.addEventListener("change", onChange);
    this.#field = this.#panel.querySelector("input[type=text]");
    this.#field.setAttribute("aria-label", `Boxes: ${name}`);
    const readTyped = () => {
      const typed = this.#field.value.split(/;|(?<=\d)\s+(?=[\d.])/);
      this.#set(typed.map((region) => region.replace(/\s/g, "")).filter(Boolean));
    };
    this.#field.addEventListener("change", afterClick(readTyped));
    const toggle = card.querySelector(".draw");
    toggle.setAttribute("aria-label", `Describe regions: ${name}`);
    toggle.addEventListener("click", () => {
      const drawing = card.classList.toggle("drawing");
      toggle.setAttribute("aria-pressed", drawing);
      this.#panel.hidden = !drawing;
      card.scrollIntoView({ block: "nearest" });
    });
    this.#panel.querySelector(".clear").addEventListener("click", () => this.#set([]));
    this.#layer.addEventListener("pointerdown", (event) => this.#draw(event));
    // The layer covers the photo itself, not the bars beside it.
    const image = card.querySelector("img");
    image.addEventListener("load", () => {
      card.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
      this.#layer.classList.add("ready");
    });
  }

  /** Takes what the getter `saved` gave, and says whether that changed anything. */
  adopt({ regions, ordered } = { regions: [], ordered: true }) {
    if (String(regions) === String(this.regions) && ordered === this.ordered) return false;
    [this.regions, this.#order.checked] = [regions, ordered];
    this.#show();
    return true;
  }

  get ordered() {
    return this.#order.checked;
  }

  get saved() {
    return { regions: this.regions, ordered: this.ordered };
  }

  #draw(down) {
    if (down.button) return;
    const start = this.#point(down);
    const outline = this.#layer.appendChild(document.createElement("div"));
    const box = (event) => {
      const end = this.#point(event);
      return [Math.min, Math.max].flatMap((pick) => [pick(start[0], end[0]), pick(start[1], end[1])]);
    };
    const drag = new AbortController();
    const on = (type, act) => this.#layer.addEventListener(type, act, { signal: drag.signal });
    place(outline, box(down));
    this.#layer.setPointerCapture(down.pointerId);
    on("pointermove", (event) => place(outline, box(event)));
    on("pointerup", (event) => {
      const edges = box(event);
      if (Math.min(edges[2] - edges[0], edges[3] - edges[1]) < LEAST_DRAG) return;
      this.#set([...this.regions, edges.map((edge) => edge.toFixed(3)).join(",")]);
    });
    on("lostpointercapture", () => {
      drag.abort();
      outline.remove();
    });
  }

  #point({ clientX, clientY }) {
    const { left, top, width, height } = this.#layer.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((at) => Math.min(1, Math.max(0, at)));
  }

  #set(regions) {
    const problem = findProblem(regions);
    this.#panel.querySelector(".problem").textContent = problem ?? "";
    this.#field.setAttribute("aria-invalid", Boolean(problem));
    if (problem) return;
    this.regions = regions;
    this.#show();
    this.#onChange();
  }

  #show() {
    this.#field.value = this.regions.join("; ");
    const outlines = this.regions.map((region, index) => {
      const outline = document.createElement("div");
      outline.appendChild(document.createElement("span")).textContent = index + 1;
      place(outline, region.split(",").map(Number));
      return outline;
    });
    this.#layer.replaceChildren(...outlines);
    const removers = this.regions.map((_, index) => {
      const button = Object.assign(document.createElement("button"), {
        type: "button",
        textContent: `Box ${index + 1} ×`,
      });
      button.setAttribute("aria-label", `Remove box ${index + 1}`);
      button.addEventListener("click", (event) => {
        if (event.detail > 1) return;
        this.#panel.querySelector(".clear").focus();
        this.#set(this.regions.filter((_, other) => other !== index));
      });
      return button;
    });
    this.#panel.querySelector(".each").replaceChildren(...removers);
  }
}

function findProblem(regions) {
  if (regions.length > MOST) return `A caption can cover ${MOST} boxes. Remove one before you add another.`;
  for (const [index, region] of regions.entries()) {
    const edges = region.split(",").map((edge) => (/^-?[\d.]+$/.test(edge) ? Number(edge) : NaN));
    const [x0, y0, x1, y1] = edges;
    const box = `Box ${index + 1}`;
    if (edges.length !== 4 || edges.some(Number.isNaN))
      return `${box} needs four numbers, such as 0,0,0.5,1.`;
    if (edges.some((edge) => edge < 0 || edge > 1))
      return `${box} needs fractions of the photo, from 0 to 1.`;
    if (Math.min(x1 - x0, y1 - y0) < LEAST_SIDE) {
      return `${box} needs its left and top edges first, then a right and a bottom edge beyond them.`;
    }
  }
}

function place(element, [x0, y0, x1, y1]) {
  element.style.inset = [y0, 1 - x1, 1 - y1, x0].map((edge) => `${100 * edge}%`).join(" ");
}
