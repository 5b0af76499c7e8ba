"""Known answers: the Certificate Transparency tree, the example of sumdb/note, and notes signed with its key."""

from base64 import b64decode
from hashlib import sha256

LEAVES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"]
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
INDEX_5_IN_8 = ["bc1a0643", "ca854ea1", "d37ee418"]
FROM_6_TO_8 = ["0ebc5d34", "ca854ea1", "d37ee418"]

SEED = b64decode("AYEKFALVFGyNhPJEMzD1QIDr+Y7hfZx09iUvxdXHKDFz")[1:]
GO_KEY = "PeterNeumann+c74f20a3+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW"
GO_BODY = "If you think cryptography is the answer to your problem,\nthen you don't know what your problem is.\n"
GO_NOTE = (
    f"{GO_BODY}\n— PeterNeumann "
    "x08go/ZJkuBS9UG/SffcvIAQxVBtiFupLLr8pAcElZInNIuGUgYN1FFYC2pZSNXgKvqfqdngotpRZb6KE6RyyBwJnAM=\n"
)
LOG_KEY = "example.com/league+3e47f254+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW"
LOG_BODY = "example.com/league\n8\nXcnaeacGWamtVZy3Ad7ZoqudgjqtL0lgz+Nw7/RgQyg=\n"
LOG_NOTE = (
    f"{LOG_BODY}\n— example.com/league "
    "PkfyVM+udbBM4mtMKsECj0cLkR6sXGY5VuMnkA61nw0fDFCa2nyElQ1lWuvZf0YEqmR3tbcxsvnbGVk9kwH32EoUaQE=\n"
)
LOG_NOTE_HASH = "1e682dc25b8533d1ea8aa956072c4f1e4970be4075a62be4193d11b48b948a62"
WITNESS_SEED, COSIGNED_AT = bytes(range(32)), 1767225960
WITNESS_KEY = "example.com/witness+e48fb910+BAOhB7/zzhC+HXDdGOdLwJln5NYwm6UNXx3chmQSVTG4"
COSIGNATURE = (
    "— example.com/witness "
    "5I+5EAAAAABpVbpowoonSKFgWiODBMvkPFozqOkQ/Px8iMQ/FntKpfsHNCGxumdudklR1uZSCgKlyGyaplQxFVc1NhKy9m44pDvGCg=="
)
ENTRY = r'{"agent":"\u00e9","price":"101.50","seq":7,"type":"fill"}'
ENTRY_LEAF = "22d1087160e26a8cd317ee5970f595dfcb87f36f1b69210c57997e7d8d5bec99"


def _split(leaves):
    half = 1
    while 2 * half < len(leaves):
        half *= 2
    return half


def naive_root(leaves):
    """RFC 6962's own recursions, here and below."""
    if len(leaves) < 2:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    half = _split(leaves)
    return sha256(b"\1" + naive_root(leaves[:half]) + naive_root(leaves[half:])).digest()


def naive_inclusion(index, leaves):
    if len(leaves) == 1:
        return []
    half = _split(leaves)
    if index < half:
        return [*naive_inclusion(index, leaves[:half]), naive_root(leaves[half:])]
    return [*naive_inclusion(index - half, leaves[half:]), naive_root(leaves[:half])]


def naive_consistency(old, leaves, whole=True):
    if old in (0, len(leaves)):
        return [] if whole else [naive_root(leaves)]
    half = _split(leaves)
    if old <= half:
        return [*naive_consistency(old, leaves[:half], whole), naive_root(leaves[half:])]
    return [*naive_consistency(old - half, leaves[half:], False), naive_root(leaves[:half])]


def is_included(leaf, index, size, proof, root):
    """RFC 9162, section 2.1.3.2: whether `proof` puts the leaf hash `leaf` at `index` in that tree."""
    last = size - 1
    for sibling in proof:
        if last == 0:
            return False
        if index % 2 or index == last:
            leaf = sha256(b"\x01" + sibling + leaf).digest()
            while index and not index % 2:
                index, last = index >> 1, last >> 1
        else:
            leaf = sha256(b"\x01" + leaf + sibling).digest()
        index, last = index >> 1, last >> 1
    return last == 0 and leaf == root
