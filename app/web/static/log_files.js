// What a published site keeps only within the log's files: docs/reference/ledger.md.
const { root } = document.querySelector("script[data-root]").dataset;
export const text = (bytes) => new TextDecoder().decode(bytes);

async function get(name, cache) {
  const reply = await fetch(root + name, { cache });
  if (!reply.ok) throw new Error(`${name} answers ${reply.status}`);
  return reply;
}

const file = (hash) => get(`log/${hash.slice(0, 2)}/${hash}`);

// The piece of a season's list that reaches past entry `seq`, or no bytes.
async function piece(season, list, seq) {
  const { lists } = await (await get("published.json", "no-cache")).json();
  const found = lists[`/api/log/${season}/${list}`].find(([size]) => size > seq);
  const inflated = found && (await (await file(found[1])).blob()).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(inflated).arrayBuffer());
}

// Entry `seq`, if it names any blob, and a way to get those.
export async function entryWithBlobs(season, seq) {
  const data = await piece(season, "blobs", seq);
  const held = new Map();
  for (let place = 0; place < data.length; ) {
    const start = data.indexOf(10, place) + 1;
    const [, name, length] = text(data.subarray(place, start)).match(/^(\w+) (\d+)\n$/);
    place = start + Number(length);
    held.set(name, data.subarray(start, place));
  }
  return {
    entry: held.has(String(seq)) ? JSON.parse(text(held.get(String(seq)))) : null,
    blob: async (hash) => held.get(hash) ?? new Uint8Array(await (await file(hash)).arrayBuffer()),
  };
}

// The checkpoint that ends with entry `seq`, and its cosignatures.
export async function checkpoint(season, seq) {
  const rows = async (list) => {
    const lines = text(await piece(season, list, seq));
    return lines.split("\n").filter(Boolean).map((line) => JSON.parse(line)).filter((row) => row.size === seq + 1);
  };
  const [[signed], cosigned] = await Promise.all([rows("checkpoints"), rows("cosignatures")]);
  return signed.note + cosigned.map((row) => `${row.line}\n`).join("");
}

export const fileAddress = (data) => URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
