// What a reply says of the picture itself, whatever the style: its kind, tags, text, parts and keywords.

import { count, fillList } from "./dom.js";

export function showFacts(element, reply) {
  element.hidden = !reply;
  if (!reply) return;
  const { kind, tags, text, details = [], keywords } = reply;
  const notPhoto = kind && kind !== "photo" && kind !== "other";
  const words = [...(notPhoto ? [kind] : []), ...tags.map((tag) => tag.word)];
  const once = [...Map.groupBy(words, (word) => word.toLowerCase()).values()].map(([word]) => word);
  fillList(element.querySelector(".tags"), once);
  element.querySelector(".tags").lang = reply.language ?? "en";
  if (notPhoto) Object.assign(element.querySelector(".tags li"), { className: "kind", lang: "en" });
  const folded = [
    [".text", text.map((line) => line.text), `${count(text.length, "line")} of text`],
    [".parts", details.map((part) => part.caption), count(details.length, "part")],
    [".keywords", keywords.map((keyword) => keyword.word), count(keywords.length, "keyword")],
  ];
  for (const [selector, texts] of folded) {
    fillList(element.querySelector(selector), texts);
    element.querySelector(selector).parentElement.hidden = !texts.length;
  }
  const titles = folded.filter(([, texts]) => texts.length).map(([, , title]) => title);
  element.querySelector("summary").textContent = titles.join(", ");
  element.querySelector("details").hidden = !titles.length;
}
