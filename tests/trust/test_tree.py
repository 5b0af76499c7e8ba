from datetime import UTC, datetime
from hashlib import sha256
from itertools import pairwise

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from app.ledger import codec, merkle
from app.ledger.checkpoints import Checkpoint, Signer
from app.ledger.cosignatures import WitnessKey
from app.ledger.store import Stale, Store
from tests.support import vectors
from tests.support.log_site import steady_game


def test_the_known_tree():
    frontier, nodes, roots = merkle.Frontier(), {}, [merkle.Frontier().root.hex()]
    for leaf in vectors.LEAVES:
        nodes |= {(level, index): digest for level, index, digest in frontier.extend([bytes.fromhex(leaf)])}
        roots.append(frontier.root.hex())
    assert roots == vectors.ROOTS
    assert [each[:4].hex() for each in merkle.inclusion_proof(5, 8, lambda keys: nodes)] == vectors.INDEX_5_IN_8
    assert [each[:4].hex() for each in merkle.consistency_proof(6, 8, lambda keys: nodes)] == vectors.FROM_6_TO_8
    assert merkle.leaf_hash(vectors.ENTRY.encode()).hex() == vectors.ENTRY_LEAF


def test_the_known_notes():
    signer = Signer(Ed25519PrivateKey.from_private_bytes(vectors.SEED))
    assert signer.verifier_key("PeterNeumann") == vectors.GO_KEY
    assert signer.sign_note("PeterNeumann", vectors.GO_BODY.encode()).decode() == vectors.GO_NOTE
    assert signer.verifier_key("example.com/league") == vectors.LOG_KEY
    checkpoint = signer.sign("example.com/league", 8, bytes.fromhex(vectors.ROOTS[8]))
    assert checkpoint.note.decode() == vectors.LOG_NOTE
    assert sha256(checkpoint.note).hexdigest() == vectors.LOG_NOTE_HASH
    assert Checkpoint.parse(checkpoint.note) == checkpoint
    witness, now = WitnessKey.parse(vectors.WITNESS_KEY), datetime.fromtimestamp(vectors.COSIGNED_AT, UTC)
    assert witness.cosignature(vectors.LOG_BODY.encode(), [vectors.COSIGNATURE.encode()], now) == vectors.COSIGNATURE


def test_the_stored_tree_is_the_naive_one_at_every_index_and_size(any_home):
    leaves = [codec.encode(steady_game().plan("replay").opening(1, None)), *(b"%d" % n for n in range(1, 70))]
    with Store.open(any_home) as store:
        for start, stop in pairwise([0, 1, 2, 5, 16, 17, 31, 64, 70]):
            store.append(1, start, leaves[start:stop])
            with pytest.raises(Stale):
                store.append(1, start, [b"another"])
        for size in range(71):
            assert store.root(1, size) == vectors.naive_root(leaves[:size])
            for index in range(size):
                assert store.inclusion_proof(1, index, size) == vectors.naive_inclusion(index, leaves[:size])
            for old in range(size + 1):
                assert store.consistency_proof(1, old, size) == vectors.naive_consistency(old, leaves[:size])
