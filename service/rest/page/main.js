// Joins the page's parts.

import { byId, count, say } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { Gallery } from "./gallery.js";
import { watchForFiles } from "./intake.js";
import { OptionsForm } from "./options.js";
import { Server } from "./server.js";
import { Store } from "./store.js";

function notify(text) {
  say(byId("notice"), text);
}

function askKey(wasRefused) {
  const form = byId("unlock");
  notify(wasRefused ? "The server refused that API key. Enter another." : "This server needs an API key.");
  form.hidden = false;
  if (!document.activeElement.matches(".caption")) form.elements.key.focus();
  return new Promise((resolve) => {
    const submit = (event) => {
      event.preventDefault();
      resolve(form.elements.key.value.trim());
      form.reset();
      form.hidden = true;
      notify("");
      byId("choose").focus();
    };
    form.addEventListener("submit", submit, { once: true });
  });
}

function start() {
  // A tab that nobody sees catches up when it is shown, and so does not caption another tab's photos again.
  const sync = () => document.hidden || restored.then(() => gallery.sync());
  const store = new Store({
    onFailure: () => (byId("unsaved").hidden = false),
    onBlocked: (blocked) => (byId("blocked").hidden = !blocked),
    onChange: sync,
  });
  for (const type of ["visibilitychange", "focus", "pageshow"]) addEventListener(type, sync);
  const options = new OptionsForm((again) => {
    store.saveSetting("form", options.saved);
    gallery.refresh(gallery.cards, again);
  });
  const server = new Server({
    askKey,
    notify,
    connected(model) {
      notify("");
      options.offer(model);
      document.body.classList.toggle("has-writer", Boolean(model.writer));
    },
  });
  const gallery = new Gallery(server, options, store);
  offerDownloads(gallery, notify);
  // On a phone the options come before the photos, and open they would push them off the screen.
  byId("all-options").open = byId("wording").open = matchMedia("(width > 56rem)").matches;
  addEventListener("beforeunload", (event) => {
    if (store.isCopying || (!byId("unsaved").hidden && gallery.cards.length)) event.preventDefault();
  });

  const restored = Promise.all(["form", "order"].map((name) => store.loadSetting(name))).then(
    ([form, order]) => {
      if (form) options.restore(form);
      if (order) byId("order").value = order;
      gallery.sync();
      server.ready();
    },
  );
  watchForFiles({
    async onFiles(files, passedOver) {
      await restored;
      await gallery.add(files);
      await server.ready();
      const others = `Passed over ${count(passedOver, "file")} that ${passedOver === 1 ? "is not a picture" : "are not pictures"}.`;
      notify(passedOver ? others : files.length ? "" : "That folder holds no pictures.");
    },
    onLink: () => notify("That was a link or text, not a file. Save the image or copy it, then add it here."),
  });
}

start();
