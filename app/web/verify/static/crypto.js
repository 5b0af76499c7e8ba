// SHA-256 and Ed25519: the browser's own where it has them, and otherwise the bundled @noble libraries
// (hashes 2.5.1 and ed25519 3.2.0, as published). A page on plain HTTP has no crypto.subtle at all.

export const utf8 = (text) => new TextEncoder().encode(text);
export const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
export const same = (a, b) => a.length === b.length && a.every((byte, index) => byte === b[index]);

export function joined(...parts) {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

const KNOWN = {
  key: fromBase64("ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW").subarray(1),
  message: utf8("example.com/league\n8\nXcnaeacGWamtVZy3Ad7ZoqudgjqtL0lgz+Nw7/RgQyg=\n"),
  signature: fromBase64(
    "PkfyVM+udbBM4mtMKsECj0cLkR6sXGY5VuMnkA61nw0fDFCa2nyElQ1lWuvZf0YEqmR3tbcxsvnbGVk9kwH32EoUaQE=",
  ).subarray(4),
};

// Gives `sha256(bytes)` and `verify(signature, message, key)`. Await either.
export async function chooseCrypto(subtle = globalThis.crypto?.subtle) {
  const native = {
    sha256: async (bytes) => new Uint8Array(await subtle.digest("SHA-256", bytes)),
    async verify(signature, message, key) {
      try {
        const imported = await subtle.importKey("raw", key, "Ed25519", false, ["verify"]);
        return await subtle.verify("Ed25519", imported, signature, message);
      } catch {
        return false;
      }
    },
  };
  if (await native.verify(KNOWN.signature, KNOWN.message, KNOWN.key)) return native;

  const [ed, { sha256, sha512 }] = await Promise.all([
    import("./vendor/noble-ed25519/index.js"),
    import("./vendor/noble-hashes/sha2.js"),
  ]);
  ed.hashes.sha512 = sha512;
  return {
    sha256: subtle ? native.sha256 : sha256,
    verify(signature, message, key) {
      try {
        return ed.verify(signature, message, key, { zip215: false });
      } catch {
        return false;
      }
    },
  };
}
