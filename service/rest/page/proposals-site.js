// Finds a row's picture in the folder that a person opened: a file, or a part of the row's document.

const ARCHIVE = /\.(doc[xm]|dotx|ppt[xm]|ppsx|potx|epub)$/i;
const DATA_URL = /data:(image\/[\w.+-]+)(?:;[\w=-]+)*;base64,([\w+/=]+)/g;
const MOST_BYTES = 64 * 2 ** 20; // As in `unicap alt`.

export class Site {
  #files;
  #embedded = new Map();
  #digests = new WeakMap();

  constructor(files) {
    this.#files = Map.groupBy(files, (file) => file.name.normalize());
  }

  /** Names repeat, so the digest in the row's id says which picture was captioned. */
  async picture(row) {
    const candidates = await this.#candidates(row);
    if (!candidates.length) throw new Error("The picture is not in this folder.");
    if (!crypto.subtle) {
      if (candidates.length === 1) return candidates[0];
      throw new Error("To tell this picture from others, open the page at localhost or by HTTPS.");
    }
    for (const blob of candidates) {
      if (!this.#digests.has(blob)) this.#digests.set(blob, await digest(blob));
      if (this.#digests.get(blob) === row.digest) return blob;
    }
    throw new Error("The picture has changed, or this is another folder.");
  }

  async #candidates({ document, fileName }) {
    const inArchive = ARCHIVE.test(document);
    if (!inArchive && !/^(data|attachment):/i.test(fileName)) return this.#at(fileName);
    const found = this.#at(document).map((file) => {
      if (inArchive) return members(file, fileName);
      if (!this.#embedded.has(file)) this.#embedded.set(file, embedded(file));
      return this.#embedded.get(file);
    });
    return (await Promise.all(found)).flat();
  }

  /** The CSV's paths begin where the command ran, which may be above the folder or within it. */
  #at(path) {
    const wanted = `/${path.normalize().replaceAll("\\", "/").replace(/^(\.\.?\/)+/, "")}`;
    return (this.#files.get(lastPart(wanted)) ?? []).filter((file) => {
      const own = file.webkitRelativePath.normalize().replace(/^[^/]*/, "");
      return own.endsWith(wanted) || wanted.endsWith(own);
    });
  }
}

async function members(file, link) {
  const { entries } = await unzipit.unzipRaw(file);
  const name = lastPart(link.split(/[?#]/)[0]);
  const decoded = new URLSearchParams(`name=${name.replace(/[+&]/g, encodeURIComponent)}`).get("name");
  const named = entries.filter((one) => [name, decoded].includes(lastPart(one.name)) && one.size <= MOST_BYTES);
  return Promise.all(named.map((one) => one.blob(/\.svg$/i.test(name) ? "image/svg+xml" : "")));
}

/** Data URLs, and a notebook's attachments. */
async function embedded(file) {
  const text = await file.text();
  const pictures = [...text.matchAll(DATA_URL)].map((match) => match.slice(1));
  for (const cell of /\.ipynb$/i.test(file.name) ? JSON.parse(text).cells : []) {
    for (const forms of Object.values(cell.attachments ?? {})) pictures.push(...Object.entries(forms));
  }
  return pictures.flatMap(([type, lines]) => {
    const data = [lines].flat().join("");
    try {
      const bytes = data.includes("<") ? data : Uint8Array.from(atob(data), (one) => one.charCodeAt(0));
      return new Blob([bytes], { type });
    } catch {
      return []; // It is not base64, as in an example of code.
    }
  });
}

async function digest(blob) {
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer()), 0, 6);
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function lastPart(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
