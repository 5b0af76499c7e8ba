"""The ledger: entries as bytes, their Merkle tree, signed checkpoints, and the SQL store that holds them."""
