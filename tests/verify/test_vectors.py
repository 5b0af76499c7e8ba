"""Known answers: the Certificate Transparency leaves, the sumdb/note example, and a checkpoint with a cosignature."""

from hashlib import sha256

import pytest

from league_verify import notes, tree
from league_verify.notes import NoteError

LEAVES = [
    bytes.fromhex(leaf)
    for leaf in ("", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f")
]
ROOTS = [
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
    "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
    "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
    "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
]
GO_KEY = "PeterNeumann+c74f20a3+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW"
GO_BODY = "If you think cryptography is the answer to your problem,\nthen you don't know what your problem is.\n"
GO_LINE = "— PeterNeumann x08go/ZJkuBS9UG/SffcvIAQxVBtiFupLLr8pAcElZInNIuGUgYN1FFYC2pZSNXgKvqfqdngotpRZb6KE6RyyBwJnAM="
KEY = notes.parse_key("example.com/league+3e47f254+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW")
BODY = "example.com/league\n8\nXcnaeacGWamtVZy3Ad7ZoqudgjqtL0lgz+Nw7/RgQyg=\n"
NOTE = (
    f"{BODY}\n— example.com/league "
    "PkfyVM+udbBM4mtMKsECj0cLkR6sXGY5VuMnkA61nw0fDFCa2nyElQ1lWuvZf0YEqmR3tbcxsvnbGVk9kwH32EoUaQE=\n"
)
WITNESS = "example.com/witness+e48fb910+BAOhB7/zzhC+HXDdGOdLwJln5NYwm6UNXx3chmQSVTG4"
COSIGNATURE = (
    "— example.com/witness "
    "5I+5EAAAAABpVbpowoonSKFgWiODBMvkPFozqOkQ/Px8iMQ/FntKpfsHNCGxumdudklR1uZSCgKlyGyaplQxFVc1NhKy9m44pDvGCg=="
)


def split(leaves):
    return 1 << (len(leaves) - 1).bit_length() - 1


def root(leaves):
    if len(leaves) < 2:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    return sha256(b"\1" + root(leaves[: split(leaves)]) + root(leaves[split(leaves) :])).digest()


def inclusion(index, leaves):
    if len(leaves) == 1:
        return []
    half = split(leaves)
    if index < half:
        return [*inclusion(index, leaves[:half]), root(leaves[half:])]
    return [*inclusion(index - half, leaves[half:]), root(leaves[:half])]


def consistency(old, leaves, whole=True):
    if old == len(leaves):
        return [] if whole else [root(leaves)]
    half = split(leaves)
    if old <= half:
        return [*consistency(old, leaves[:half], whole), root(leaves[half:])]
    return [*consistency(old - half, leaves[half:], False), root(leaves[:half])]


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
    entry = b'{"agent":"\\u00e9","price":"101.50","seq":7,"type":"fill"}'
    assert tree.leaf_hash(entry).hex() == "22d1087160e26a8cd317ee5970f595dfcb87f36f1b69210c57997e7d8d5bec99"


def test_known_proofs():
    included, consistent = inclusion(5, LEAVES), consistency(6, LEAVES)
    assert [one[:4].hex() for one in included] == ["bc1a0643", "ca854ea1", "d37ee418"]
    assert [one[:4].hex() for one in consistent] == ["0ebc5d34", "ca854ea1", "d37ee418"]
    assert tree.is_included(tree.leaf_hash(LEAVES[5]), 5, 8, included, bytes.fromhex(ROOTS[8]))
    assert tree.is_consistent(6, bytes.fromhex(ROOTS[6]), 8, bytes.fromhex(ROOTS[8]), consistent)


def test_every_proof_up_to_70_passes_and_no_spoilt_one_does():
    leaves = [bytes([number]) for number in range(70)]
    roots = [root(leaves[:size]) for size in range(71)]
    for size in range(1, 71):
        for index in range(size):
            leaf, proof = tree.leaf_hash(leaves[index]), inclusion(index, leaves[:size])
            assert tree.is_included(leaf, index, size, proof, roots[size])
            assert not tree.is_included(leaf, index + 1, size, proof, roots[size])
            old, path = index + 1, consistency(index + 1, leaves[:size])
            assert tree.is_consistent(old, roots[old], size, roots[size], path)
            assert not tree.is_consistent(old, roots[old - 1], size, roots[size], path)
            assert not tree.is_consistent(old, roots[old], size, roots[size - 1], path)
            if size < 20:
                assert not any(tree.is_included(leaf, index, size, bad, roots[size]) for bad in spoilt(proof))
                assert not any(tree.is_consistent(old, roots[old], size, roots[size], bad) for bad in spoilt(path))


def test_the_empty_tree_and_a_shrinking_one():
    eight = root(LEAVES)
    assert tree.is_consistent(0, tree.EMPTY_ROOT, 8, eight, [])
    assert not tree.is_consistent(0, eight, 8, eight, [])
    assert not tree.is_consistent(0, tree.EMPTY_ROOT, 0, eight, [])
    assert not tree.is_consistent(0, tree.EMPTY_ROOT, 8, eight, [eight])
    assert not tree.is_consistent(8, eight, 6, root(LEAVES[:6]), consistency(6, LEAVES))


def test_the_sumdb_note():
    key = notes.parse_key(GO_KEY)
    assert str(key) == GO_KEY
    assert key.named("example.com/league") == KEY
    assert notes.open_note(f"{GO_BODY}\n{GO_LINE}\n", key) == GO_BODY
    with pytest.raises(NoteError, match="not a checkpoint"):
        notes.open_checkpoint(f"{GO_BODY}\n{GO_LINE}\n", key)


def test_a_checkpoint_among_sixteen_other_signatures():
    checkpoint = notes.open_checkpoint((NOTE + f"{COSIGNATURE}\n" * 16).encode(), KEY)
    assert (checkpoint.origin, checkpoint.size, checkpoint.root.hex()) == ("example.com/league", 8, ROOTS[8])
    digest = "1e682dc25b8533d1ea8aa956072c4f1e4970be4075a62be4193d11b48b948a62"
    assert sha256(checkpoint.note.encode()).hexdigest() == digest


def test_a_cosignature():
    witness = notes.parse_key(WITNESS, notes.WITNESS_KEY)
    assert notes.open_cosignature(COSIGNATURE, BODY, witness) == 1767225960
    assert notes.cosigned_at(f"{NOTE}{COSIGNATURE}\n", witness) == 1767225960
    assert notes.cosigned_at(NOTE, witness) is None
    with pytest.raises(NoteError, match="bad"):
        notes.open_cosignature(COSIGNATURE, BODY.replace("\n8\n", "\n9\n"), witness)


def test_no_changed_or_cut_note_opens():
    raw = NOTE.encode()
    for at in range(len(raw)):
        for changed in (raw[:at], raw[:at] + bytes([raw[at] ^ 1]) + raw[at + 1 :], raw[:at] + b"\r" + raw[at:]):
            with pytest.raises(NoteError):
                notes.open_checkpoint(changed, KEY)


@pytest.mark.parametrize("text", ["", "a+b", WITNESS, GO_KEY.replace("c74f", "c74e"), GO_KEY[:-4], "\ud800" + GO_KEY])
def test_bad_keys(text):
    with pytest.raises(NoteError):
        notes.parse_key(text)
