// The RFC 6962 tree and signed checkpoints, as docs/reference/ledger.md defines them.
import { fromBase64, hex, joined, same, utf8 } from "./crypto.js";

export const leafHash = (crypto, entry) => crypto.sha256(joined([0], entry));
const nodeHash = (crypto, left, right) => crypto.sha256(joined([1], left, right));

// Pairing each level, and carrying an odd last node up, splits where the RFC does.
export async function rootOf(crypto, leafHashes) {
  let level = leafHashes;
  while (level.length > 1) {
    const above = [];
    for (let index = 0; index < level.length; index += 2) {
      above.push(index + 1 < level.length ? nodeHash(crypto, level[index], level[index + 1]) : level[index]);
    }
    level = await Promise.all(above);
  }
  return level[0] ?? crypto.sha256(new Uint8Array());
}

// RFC 9162, 2.1.4.2. `old` and `now` are checkpoints of one entry or more.
export async function isConsistent(crypto, old, now, proof) {
  if (old.size < 1 || old.size > now.size || proof.some((hash) => hash.length !== 32)) return false;
  if (old.size === now.size) return !proof.length && same(old.root, now.root);
  let first = BigInt(old.size) - 1n; // ordinary shifts are of 32 bits
  let second = BigInt(now.size) - 1n;
  const up = () => ([first, second] = [first >> 1n, second >> 1n]);
  const [start, ...path] = first & (first + 1n) ? proof : [old.root, ...proof];
  while (first & 1n) up();
  let [oldRoot, newRoot] = [start, start];
  for (const sibling of path) {
    if (!second) return false;
    if (first & 1n || first === second) {
      oldRoot = await nodeHash(crypto, sibling, oldRoot);
      newRoot = await nodeHash(crypto, sibling, newRoot);
      while (first && !(first & 1n)) up();
    } else {
      newRoot = await nodeHash(crypto, newRoot, sibling);
    }
    up();
  }
  return !second && same(oldRoot, old.root) && same(newRoot, now.root);
}

const keyId = async (crypto, { name, bytes }) =>
  (await crypto.sha256(joined(utf8(`${name}\n`), [1], bytes))).subarray(0, 4);

// Here and below, null means that it is not what it claims to be.
export async function parseKey(crypto, text) {
  const [, name, id, encoded] = /^([^\s+]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})$/.exec(text) ?? [];
  if (!name || fromBase64(encoded)[0] !== 1) return null;
  const key = { name, bytes: fromBase64(encoded).subarray(1) };
  return hex(await keyId(crypto, key)) === id ? key : null;
}

// The note's body, and the note with only this key's line. Other keys' signatures are skipped.
export async function openNote(crypto, note, key) {
  if (typeof note !== "string" || /[\0-\t\v-\x1f]/.test(note) || !note.endsWith("\n")) return null;
  const blank = note.lastIndexOf("\n\n");
  const [body, lines] = [note.slice(0, blank + 1), note.slice(blank + 2, -1).split("\n")];
  if (blank < 0 || lines.length > 100) return null;
  const id = await keyId(crypto, key);
  let opened = null;
  for (const line of lines) {
    const [, name, encoded] = /^— (\S+) ([A-Za-z0-9+/]+={0,2})$/.exec(line) ?? [];
    if (!name || encoded.length % 4) return null;
    const signed = fromBase64(encoded);
    if (name !== key.name || !same(signed.subarray(0, 4), id)) continue;
    if (!(await crypto.verify(signed.subarray(4), utf8(body), key.bytes))) return null;
    opened = { body, note: `${body}\n${line}\n` };
  }
  return opened;
}

// The key's name is the origin that the checkpoint must have.
export async function openCheckpoint(crypto, note, key) {
  const opened = await openNote(crypto, note, key);
  const [, origin, size, root] = /^(.+)\n([1-9][0-9]{0,14})\n([A-Za-z0-9+/]{43}=)\n$/.exec(opened?.body) ?? [];
  return origin === key.name ? { ...opened, size: Number(size), root: fromBase64(root) } : null;
}
