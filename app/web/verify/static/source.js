// Where the checks get the log: from the site's API, or from the files of a published site.
import { hex } from "./crypto.js";

const PAGE = 2000;
const CONTENTS_FORMAT = 2;

// "bad" when the league is at fault; "warn" when nothing is proved either way.
export class Stop extends Error {
  constructor(state, message, values = {}, notes = []) {
    super(message);
    Object.assign(this, { state, values, notes });
  }
}

// Such as a Wi-Fi network's login page, which says nothing about the league. No file of the log starts with "<".
async function isWebPage(reply) {
  const start = await (await reply.clone().blob()).slice(0, 200).text();
  return /html/i.test(reply.headers.get("content-type")) || start.trimStart().startsWith("<");
}

// Addresses of entries are cached for ever, but what is checked must be what the site says now.
async function get(address, as) {
  try {
    const reply = await fetch(address, { cache: "no-cache", signal: AbortSignal.timeout?.(300_000) });
    if (reply.ok && !(await isWebPage(reply))) return await reply[as]();
  } catch {
    // The same to the reader as any other refusal.
  }
  throw new Stop("warn", "unreachable");
}

export class Api {
  index = () => get("/api/log", "json");
  checkpoint = (season) => get(`/api/log/${season}/checkpoint`, "text");
  standings = (season) => get(`/api/seasons/${season}/standings`, "json");
  opening = (season) => get(`/api/log/${season}/entries?start=0&end=1`, "json");

  async consistency(season, old, now) {
    return (await get(`/api/log/${season}/proof/consistency?old=${old.size}&new=${now.size}`, "json")).hashes;
  }

  pages(season, size) {
    return Array.from({ length: Math.ceil(size / PAGE) }, (_, place) => {
      const [start, end] = [place * PAGE, Math.min((place + 1) * PAGE, size)];
      return { count: end - start, get: () => get(`/api/log/${season}/entries?start=${start}&end=${end}`, "arrayBuffer") };
    });
  }
}

// `published.json` names every file by its hash: docs/reference/ledger.md.
export class Files {
  #contents = null;

  constructor(crypto, root) {
    Object.assign(this, { crypto, root });
  }

  async index() {
    this.#contents = await get(`${this.root}published.json`, "json");
    if (this.#contents.published > CONTENTS_FORMAT) throw new Stop("warn", "newer-format");
    return JSON.parse(await this.#text(this.#contents.files["/api/log"]));
  }

  checkpoint = (season) => this.#text(this.#contents.files[`/api/log/${season}/checkpoint`]);
  standings = async (season) => JSON.parse(await this.#text(this.#contents.files[`/api/seasons/${season}/standings`]));
  opening = async (season) => JSON.parse(new TextDecoder().decode(await this.#piece(this.#pieces(season)[0][1])).split("\n")[0]);

  pages(season) {
    return this.#pieces(season).map(([last, hash], place, all) => ({
      count: last - (all[place - 1]?.[0] ?? 0),
      get: () => this.#piece(hash),
    }));
  }

  #pieces(season) {
    return this.#contents.lists[`/api/log/${season}/entries`];
  }

  async #piece(hash) {
    const packed = new Blob([await this.#file(hash)]);
    return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  }

  async #text(hash) {
    return new TextDecoder().decode(await this.#file(hash));
  }

  // A file that its host has damaged says nothing about the league.
  async #file(hash) {
    const bytes = /^[0-9a-f]{64}$/.test(hash) && (await get(`${this.root}log/${hash.slice(0, 2)}/${hash}`, "arrayBuffer"));
    if (!bytes || hex(await this.crypto.sha256(new Uint8Array(bytes))) !== hash) throw new Stop("warn", "unreachable");
    return bytes;
  }
}
