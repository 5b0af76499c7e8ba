// The four checks, with no page in them. Messages are named here and worded in the template.
import { Books } from "./books.js";
import { fromBase64, same } from "./crypto.js";
import { isConsistent, leafHash, openCheckpoint, parseKey, rootOf } from "./log.js";
import { Stop } from "./source.js";

const FORMAT = 2;
const MAX_ENTRIES = 2_000_000;
const TRIES = 4;

export class Check {
  books = new Books();
  checkpoint = null;
  #fault = null; // the first entry that does not add up; it counts only once the entries are known to be signed
  #checked = {};
  #leaves = null;

  // `memory` is what an earlier visit's `toRemember` gave, or null.
  constructor(crypto, source, season, memory, onProgress) {
    Object.assign(this, { crypto, source, season, memory, onProgress });
  }

  async signature() {
    this.index = await this.source.index();
    if (!Array.isArray(this.index?.seasons)) throw new Stop("warn", "unreachable"); // JSON, but not a league's
    if (this.memory && this.memory.key !== this.index.key) {
      // A demonstration is made afresh each time; a live league never is.
      if (this.memory.live) throw new Stop("bad", "new-key", {}, [this.memory.key, String(this.index.key)]);
      this.memory = null;
    }
    this.key = await parseKey(this.crypto, this.index.key);
    if (!this.key) throw new Stop("bad", "bad-signature");
    // An hour may be published between the two requests.
    for (let attempt = 0; attempt < TRIES; attempt += 1) {
      if (attempt) await new Promise((resolve) => setTimeout(resolve, 1000));
      this.checkpoint = await this.#latest(this.season);
      this.standings = await this.source.standings(this.season);
      if (this.standings?.size === this.checkpoint.size) break;
    }
    return ["signed", { size: this.checkpoint.size }];
  }

  async tree() {
    const { size } = this.checkpoint;
    this.#leaves = await this.#leavesOf(this.season, this.checkpoint, (lines, done) => {
      this.#addUp(lines);
      this.onProgress(done, size);
    });
    return ["hashed", { size }];
  }

  async fills() {
    if (this.#fault) throw this.#fault;
    const { season, origin } = this.books.opening;
    if (season !== this.season || origin !== this.#keyFor(season).name) throw new Stop("bad", "bad-entry", { seq: 0 });
    if (this.standings?.size !== this.checkpoint.size) throw new Stop("warn", "other-standings");
    const field = this.books.contradiction(this.standings);
    if (field) throw new Stop("bad", "bad-standings", { field });
    return ["added", { fills: this.books.fills }];
  }

  async past() {
    await this.#followsOn();
    const remembered = Object.entries(this.memory?.notes ?? {});
    let size = 0;
    for (const [number, note] of remembered) size += await this.#stillHolds(Number(number), note);
    return remembered.length ? ["unchanged", { size, date: new Date(this.memory.at) }] : ["first-visit", {}];
  }

  toRemember() {
    const notes = { ...this.memory?.notes, ...this.#checked, [this.season]: this.checkpoint.note };
    const live = Boolean(this.memory?.live) || this.books.opening.mode === "live";
    return { key: this.index.key, live, at: new Date().toISOString(), notes };
  }

  #keyFor(season) {
    return { ...this.key, name: `${this.key.name}/${season}` };
  }

  async #latest(season) {
    const note = await this.source.checkpoint(season);
    const checkpoint = await openCheckpoint(this.crypto, note, this.#keyFor(season));
    if (!checkpoint) throw new Stop("bad", "bad-signature", {}, [note.slice(0, 2000)]);
    return checkpoint;
  }

  // The hashes of a season's entries, once they are known to give the checkpoint's root.
  async #leavesOf(season, { size, root, note }, onLines = () => {}) {
    if (size > MAX_ENTRIES) throw new Stop("warn", "too-large");
    const pages = this.source.pages(season, size);
    const leaves = [];
    let coming = pages[0]?.get();
    for (const [place, { count }] of pages.entries()) {
      const lines = [...linesOf(new Uint8Array(await coming))];
      if (lines.length !== count || lines.includes(null)) throw new Stop("bad", "bad-tree", {}, [note]);
      (coming = pages[place + 1]?.get())?.catch(() => {}); // it is thrown where it is awaited
      leaves.push(...(await Promise.all(lines.map((line) => leafHash(this.crypto, line)))));
      onLines(lines, leaves.length);
    }
    if (leaves.length !== size || !same(await rootOf(this.crypto, leaves), root)) {
      throw new Stop("bad", "bad-tree", {}, [note]);
    }
    return leaves;
  }

  #addUp(lines) {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    try {
      for (const line of this.#fault ? [] : lines) {
        const entry = JSON.parse(decoder.decode(line));
        if (!this.books.size && entry.format > FORMAT) throw new Stop("warn", "newer-format");
        this.books.add(entry);
      }
    } catch (error) {
      this.#fault = error instanceof Stop ? error : new Stop("bad", "bad-entry", { seq: this.books.size });
    }
  }

  // A live season starts from the last checkpoint of the one before it.
  async #followsOn() {
    const { previous } = this.books.opening;
    if (!previous || previous.ending === "abandoned") return;
    const linked = await openCheckpoint(this.crypto, previous.checkpoint, this.#keyFor(previous.season));
    const shown = await this.#latest(previous.season);
    if (linked?.body !== shown.body) {
      throw new Stop("bad", "rewritten", { season: previous.season }, [String(previous.checkpoint), shown.note]);
    }
  }

  // How many remembered entries the season is proved to hold still.
  async #stillHolds(season, note) {
    const old = await openCheckpoint(this.crypto, note, this.#keyFor(season));
    if (!old) throw new Stop("warn", "bad-memory");
    const listed = this.index.seasons.some((each) => each.season === season);
    const now = season === this.season ? this.checkpoint : listed ? await this.#latest(season) : null;
    const notes = [old.note, now?.note ?? ""];
    if (!now || now.size < old.size) {
      if (await this.#saidAbandoned(season)) throw new Stop("warn", "abandoned", { season }, notes);
      throw new Stop("bad", "shrunk", { season, size: now?.size ?? 0, old: old.size }, notes);
    }
    if (!(await this.#extends(season, old, now))) throw new Stop("bad", "rewritten", { season }, notes);
    this.#checked[season] = now.note;
    return old.size;
  }

  // Plain files hold no proofs, so the old root is worked out from the entries.
  async #extends(season, old, now) {
    if (this.source.consistency) {
      return isConsistent(this.crypto, old, now, (await this.source.consistency(season, old, now)).map(fromBase64));
    }
    if (old.size === now.size) return same(old.root, now.root);
    const leaves = season === this.season ? this.#leaves : await this.#leavesOf(season, now);
    return same(await rootOf(this.crypto, leaves.slice(0, old.size)), old.root);
  }

  async #saidAbandoned(season) {
    if (!this.index.seasons.some((each) => each.season === season + 1)) return false;
    return (await this.source.opening(season + 1)).previous?.ending === "abandoned";
  }
}

function* linesOf(bytes) {
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf(10, start);
    yield end < 0 ? null : bytes.subarray(start, end);
    start = end < 0 ? bytes.length : end + 1;
  }
}
