"""The RFC 6962 tree: its roots, and the checks of its two kinds of proof (RFC 9162, 2.1.3.2 and 2.1.4.2).

Take sizes and roots only from checkpoints whose signatures you have checked.
"""

from collections.abc import Sequence
from hashlib import sha256

EMPTY_ROOT = sha256(b"").digest()


def leaf_hash(entry: bytes) -> bytes:
    """`entry` is the bytes as received, without a newline."""
    return sha256(b"\x00" + entry).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Tree:
    """A growing tree that holds one hash for each set bit of its size."""

    def __init__(self) -> None:
        self.size = 0
        self._peaks: list[bytes] = []

    def append(self, entry: bytes) -> None:
        node, index = leaf_hash(entry), self.size
        while index & 1:
            node = node_hash(self._peaks.pop(), node)
            index >>= 1
        self._peaks.append(node)
        self.size += 1

    def root(self) -> bytes:
        if not self._peaks:
            return EMPTY_ROOT
        root = self._peaks[-1]
        for peak in self._peaks[-2::-1]:
            root = node_hash(peak, root)
        return root

    def copy(self) -> "Tree":
        other = Tree()
        other.size, other._peaks = self.size, list(self._peaks)
        return other


def is_consistent(old_size: int, old_root: bytes, new_size: int, new_root: bytes, proof: Sequence[bytes]) -> bool:
    """Whether `proof` shows that the new tree only adds to the old one."""
    if not 0 <= old_size <= new_size or not _are_hashes(old_root, new_root, *proof):
        return False
    if old_size == 0:
        return not proof and old_root == EMPTY_ROOT and (new_size > 0 or new_root == EMPTY_ROOT)
    if old_size == new_size:
        return not proof and old_root == new_root
    # The walk starts at the old tree's last complete subtree. Where that is the whole tree, the proof leaves it out.
    height = (old_size & -old_size).bit_length() - 1
    path = [old_root, *proof] if old_size == 1 << height else list(proof)
    sides = _left_siblings((old_size - 1) >> height, (new_size - 1) >> height)
    if len(path) != len(sides) + 1:
        return False
    old = new = path[0]
    for on_left, sibling in zip(sides, path[1:], strict=True):
        if on_left:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
        else:
            new = node_hash(new, sibling)
    return old == old_root and new == new_root


def _left_siblings(index: int, last: int) -> list[bool]:
    """For each sibling on the way from node `index` to the root, whether it is on the left."""
    sides = []
    while last:
        if index & 1 or index < last:
            sides.append(bool(index & 1))
        index, last = index >> 1, last >> 1
    return sides


def _are_hashes(*hashes: bytes) -> bool:
    return all(len(one) == 32 for one in hashes)
