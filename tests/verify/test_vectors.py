"""Known answers: the Certificate Transparency leaves, the sumdb/note example, and a checkpoint with a cosignature."""

from hashlib import sha256

import pytest

from league_verify import notes, tree
from league_verify.notes import NoteError
from tests.support import vectors
from tests.support.vectors import (
    COSIGNATURE,
    GO_BODY,
    GO_KEY,
    GO_NOTE,
    LOG_BODY,
    LOG_NOTE,
    ROOTS,
    WITNESS_KEY,
    naive_consistency,
    naive_inclusion,
    naive_root,
)

LEAVES = [bytes.fromhex(leaf) for leaf in vectors.LEAVES]
KEY = notes.parse_key(vectors.LOG_KEY)


def spoilt(proof):
    yield [*proof, bytes(32)]
    for at in range(len(proof)):
        yield proof[:at] + proof[at + 1 :]
        yield [*proof[:at], bytes(32), *proof[at + 1 :]]
        yield [*proof[:at], proof[at] + b"\0", *proof[at + 1 :]]


def test_roots():
    growing = tree.Tree()
    found = [growing.root().hex()]
    for leaf in LEAVES:
        growing.append(leaf)
        found.append(growing.root().hex())
    assert found == ROOTS


def test_leaf_hash():
    assert tree.leaf_hash(vectors.ENTRY.encode()).hex() == vectors.ENTRY_LEAF


def test_known_proofs():
    included, consistent = naive_inclusion(5, LEAVES), naive_consistency(6, LEAVES)
    assert [one[:4].hex() for one in included] == vectors.INDEX_5_IN_8
    assert [one[:4].hex() for one in consistent] == vectors.FROM_6_TO_8
    assert vectors.is_included(tree.leaf_hash(LEAVES[5]), 5, 8, included, bytes.fromhex(ROOTS[8]))
    assert tree.is_consistent(6, bytes.fromhex(ROOTS[6]), 8, bytes.fromhex(ROOTS[8]), consistent)


def test_every_proof_up_to_70_passes_and_no_spoilt_one_does():
    leaves = [bytes([number]) for number in range(70)]
    roots = [naive_root(leaves[:size]) for size in range(71)]
    for size in range(1, 71):
        for index in range(size):
            old, path = index + 1, naive_consistency(index + 1, leaves[:size])
            assert tree.is_consistent(old, roots[old], size, roots[size], path)
            assert not tree.is_consistent(old, roots[old - 1], size, roots[size], path)
            assert not tree.is_consistent(old, roots[old], size, roots[size - 1], path)
            if size < 20:
                assert not any(tree.is_consistent(old, roots[old], size, roots[size], bad) for bad in spoilt(path))


def test_the_empty_tree_and_a_shrinking_one():
    eight = naive_root(LEAVES)
    assert tree.is_consistent(0, tree.EMPTY_ROOT, 8, eight, [])
    assert not tree.is_consistent(0, eight, 8, eight, [])
    assert not tree.is_consistent(0, tree.EMPTY_ROOT, 0, eight, [])
    assert not tree.is_consistent(0, tree.EMPTY_ROOT, 8, eight, [eight])
    assert not tree.is_consistent(8, eight, 6, naive_root(LEAVES[:6]), naive_consistency(6, LEAVES))


def test_the_sumdb_note():
    key = notes.parse_key(GO_KEY)
    assert str(key) == GO_KEY
    assert key.named("example.com/league") == KEY
    assert notes.split_note(GO_NOTE)[0] == GO_BODY
    with pytest.raises(NoteError, match="sign"):
        notes.open_checkpoint(GO_NOTE.replace(GO_BODY, GO_BODY.upper()), key)
    with pytest.raises(NoteError, match="not a checkpoint"):
        notes.open_checkpoint(GO_NOTE, key)


def test_a_checkpoint_among_sixteen_other_signatures():
    checkpoint = notes.open_checkpoint((LOG_NOTE + f"{COSIGNATURE}\n" * 16).encode(), KEY)
    assert (checkpoint.origin, checkpoint.size, checkpoint.root.hex()) == ("example.com/league", 8, ROOTS[8])
    assert sha256(checkpoint.note.encode()).hexdigest() == vectors.LOG_NOTE_HASH


def test_a_cosignature():
    witness = notes.parse_key(WITNESS_KEY, notes.WITNESS_KEY)
    assert notes.open_cosignature(COSIGNATURE, LOG_BODY, witness) == 1767225960
    with pytest.raises(NoteError, match="bad"):
        notes.open_cosignature(COSIGNATURE, LOG_BODY.replace("\n8\n", "\n9\n"), witness)


def test_no_changed_or_cut_note_opens():
    raw = LOG_NOTE.encode()
    for at in range(len(raw)):
        for changed in (raw[:at], raw[:at] + bytes([raw[at] ^ 1]) + raw[at + 1 :], raw[:at] + b"\r" + raw[at:]):
            with pytest.raises(NoteError):
                notes.open_checkpoint(changed, KEY)


@pytest.mark.parametrize(
    "text", ["", "a+b", WITNESS_KEY, GO_KEY.replace("c74f", "c74e"), GO_KEY[:-4], "\ud800" + GO_KEY]
)
def test_bad_keys(text):
    with pytest.raises(NoteError):
        notes.parse_key(text)
