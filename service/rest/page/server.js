// Talking to the service: its key, its loading time, its full queue and its errors.

const UNREACHABLE = "The server cannot be reached. Check that it is running.";
const SPARE_SECONDS = 10;
const SLOWEST_UPLOAD = 50_000; // Bytes a second.

export class Server {
  #authorization = {};
  #connection = null;
  #listener;

  /** `listener` has askKey(wasRefused), which resolves to a key, notify(text) and connected(model). */
  constructor(listener) {
    this.#listener = listener;
  }

  /** Resolves to GET /model once the service answers it, however long that takes. */
  ready() {
    return (this.#connection ??= this.#connect());
  }

  async caption(file, query, signal, onState) {
    const response = await this.#post(`caption?${query}`, file, signal, onState);
    const reply = parse(await response.body.text());
    if (typeof reply?.caption !== "string") throw new Error(unexpected(response));
    return { ...reply, milliseconds: serverTime(response) };
  }

  /** A JPEG of a file that the browser cannot show. */
  async preview(file, signal) {
    return (await this.#post("preview", file, signal, () => {})).body;
  }

  /**
   * Waits out 401, 429 and 503, telling `onState` why. Any other failure is thrown, in words.
   * For a refused parameter, the error's `cause` is the server's problem.
   */
  async #post(path, file, signal, onState) {
    for (let refusals = 0; ; refusals++) {
      const connection = this.ready();
      const { limits } = await connection;
      await checkFile(file, limits.max_image_bytes);
      signal.throwIfAborted();
      onState("Captioning…");
      const headers = { ...this.#authorization, "Content-Type": "application/octet-stream" };
      const allowed = limits.timeout_seconds + (limits.writer_seconds ?? 0);
      const seconds = Math.round(allowed + SPARE_SECONDS + file.size / SLOWEST_UPLOAD);
      const response = await send(path, { method: "POST", body: file, headers, signal }, seconds);
      if (response.ok) return response;
      const problem = parse(await response.body.text());
      const detail = typeof problem?.detail === "string" ? problem.detail : unexpected(response);
      signal.throwIfAborted();
      if (response.status === 401) {
        // Several requests are refused together, and only the first should ask.
        if (this.#connection === connection) this.#connection = null;
        onState("Waiting for the API key…");
      } else if (response.status === 429 || (response.status === 503 && problem?.code !== "writer_unavailable")) {
        onState(response.status === 429 ? "The server is busy. Waiting…" : `${detail} Waiting…`);
      } else {
        throw new Error(detail, { cause: problem?.code === "bad_parameter" ? problem : undefined });
      }
      await pause(response, refusals);
    }
  }

  async #connect() {
    for (;;) {
      const response = await send("model", { headers: this.#authorization }, SPARE_SECONDS).catch(() => null);
      const model = response?.ok && parse(await response.body.text());
      if (model?.styles) {
        this.#listener.connected(model);
        return model;
      }
      if (response?.status === 401) {
        const key = await this.#listener.askKey("Authorization" in this.#authorization);
        // A header holds bytes, and the service compares a key's UTF-8.
        const bytes = String.fromCharCode(...new TextEncoder().encode(key));
        this.#authorization = { Authorization: `Bearer ${bytes}` };
      } else {
        const loading = "The model is loading. You can add photos now; they are captioned when it is ready.";
        this.#listener.notify(
          response?.status === 503 ? loading : response ? unexpected(response) : UNREACHABLE,
        );
        await pause(response, 0);
      }
    }
  }
}

/** The whole reply, with its body as a Blob, unless that takes longer than `seconds`. */
async function send(path, request, seconds) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), 1000 * seconds);
  try {
    const signal = AbortSignal.any([late.signal, request.signal].filter(Boolean));
    const response = await fetch(path, { ...request, signal });
    const { ok, status, headers } = response;
    return { ok, status, headers, body: await response.blob() };
  } catch {
    throw new Error(
      late.signal.aborted ? `The server did not answer within ${seconds} seconds.` : UNREACHABLE,
    );
  } finally {
    clearTimeout(timer);
  }
}

/** Faults that a browser would report as a lost connection, or the server in words meant for programmers. */
async function checkFile(file, limit) {
  if (file.size > limit) {
    const bytes = (count) => `${count.toLocaleString("en")} bytes`;
    throw new Error(
      `This file has ${bytes(file.size)}, over the limit of ${bytes(limit)}. Use a smaller one.`,
    );
  }
  const head = await file
    .slice(0, 512)
    .text()
    .catch(() => null);
  if (head === null)
    throw new Error("This file cannot be read. If it has been moved or changed, add it again.");
  // An SVG, a PDF and a web page begin as text too, and the server knows what to say of those.
  if (/^\s*[^\s<%]/.test(head) && !/[\0-\x08\x0e-\x1f]/.test(head)) {
    throw new Error("This is a text file, not a picture. Choose a photo, a screenshot or a drawing.");
  }
}

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function unexpected({ status }) {
  return `The answer (HTTP ${status}) did not come from unicap. A proxy or a sign-in page may be in the way.`;
}

/** At least Retry-After; longer as refusals add up, and spread so that retries do not come together. */
function pause(response, refusals) {
  const seconds = Number(response?.headers.get("Retry-After")) || 1;
  const spread = Math.random() * Math.min(refusals, 4);
  return new Promise((resolve) => setTimeout(resolve, 1000 * (seconds + spread)));
}

function serverTime(response) {
  const stages = (response.headers.get("Server-Timing") ?? "").matchAll(/dur=([\d.]+)/g);
  return [...stages].reduce((sum, stage) => sum + Number(stage[1]), 0);
}
