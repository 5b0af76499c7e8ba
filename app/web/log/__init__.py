"""The transparency log over HTTP: entries, checkpoints, proofs, blobs and cosignatures."""
