// The view in which a person corrects the CSV of `unicap alt --output`. It sends nothing to the server.

import { byId, count, fromTemplate, say } from "./dom.js";
import { Lanes } from "./lanes.js";
import { Sheet } from "./proposals-sheet.js";
import { Site } from "./proposals-site.js";

const lanes = new Lanes(2);
const rows = new WeakMap(); // By their cards.
const nearView = new IntersectionObserver(showPictures, { rootMargin: "100%" });
let sheet = null;
let site = null;
let unsaved = false;

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

offer("choose", "picker", async ([file]) => {
  const opened = await Sheet.open(file);
  if (unsaved && !confirm("Your edits have not been downloaded. Discard them?")) return;
  [sheet, unsaved] = [opened, false];
  const cards = document.createDocumentFragment();
  for (const row of sheet.rows.toSorted((one, other) => other.review - one.review)) cards.append(cardFor(row));
  byId("photos").replaceChildren(cards);
  byId("toolbar").hidden = false;
  showProgress();
});

offer("choose-folder", "folder-picker", (files) => {
  site = new Site(files);
  say(byId("choose-folder"), `Folder: ${files[0].webkitRelativePath.split("/")[0]}`);
});

byId("save").addEventListener("click", () => {
  const link = document.createElement("a");
  Object.assign(link, { download: sheet.name, href: URL.createObjectURL(sheet.toBlob()) }).click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  unsaved = false;
  showProgress();
  say(byId("notice"), "To write the captions, give the downloaded file to: unicap alt site/ --apply FILE");
});

function offer(button, picker, open) {
  byId(button).addEventListener("click", () => byId(picker).click());
  byId(picker).addEventListener("change", async ({ target }) => {
    const files = [...target.files];
    target.value = ""; // Or the same file could not be opened again.
    if (!files.length) return;
    try {
      await open(files);
      say(byId("notice"), "");
    } catch (error) {
      say(byId("notice"), error.message);
    }
    nearView.disconnect();
    for (const card of byId("photos").children) nearView.observe(card);
  });
}

function cardFor(row) {
  const card = fromTemplate("proposal");
  const where = `${row.document}:${row.place}`;
  say(card.querySelector("h2"), where);
  say(card.querySelector(".source"), row.fileName);
  say(card.querySelector(".review"), row.review ? `Needs review${row.note && `: ${row.note}`}` : "");
  say(card.querySelector(".old"), row.oldAlt && `It replaces: ${row.oldAlt}`);
  const field = Object.assign(card.querySelector("textarea"), { value: row.caption });
  field.setAttribute("aria-label", `Alt text: ${where}, ${row.fileName}`);
  field.addEventListener("input", () => {
    row.caption = field.value;
    unsaved = true;
    showProgress();
  });
  rows.set(card, row);
  return card;
}

function showProgress() {
  const review = sheet.rows.filter((row) => row.review).length;
  const state = unsaved ? " Your edits are not downloaded yet." : "";
  say(byId("progress"), `${sheet.name}: ${count(sheet.rows.length, "image")}, ${review} for review.${state}`);
}

function showPictures(entries) {
  for (const { target: card } of entries.filter((entry) => entry.isIntersecting)) {
    nearView.unobserve(card);
    const [image, reason] = card.querySelector(".preview").children;
    const asked = site;
    lanes.run(async () => {
      const failure = await show(image, rows.get(card)).catch((error) => error.message);
      if (asked !== site) return; // Another folder has been opened since.
      image.hidden = Boolean(failure);
      say(reason, failure ?? "");
    });
  }
}

/** Resolves to why there is nothing to see, if so. */
async function show(image, row) {
  if (!row.digest) return "unicap did not read this picture.";
  if (!site) return "Open the site's folder to see the picture.";
  const address = (image.src = URL.createObjectURL(await site.picture(row)));
  try {
    await image.decode();
  } catch {
    return "This browser cannot show the picture's format.";
  } finally {
    URL.revokeObjectURL(address); // An SVG, with its scripts, must not open as a page of this origin.
  }
}
