"""Adding to a store the entries that the league's own key vouches for, byte for byte."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from itertools import pairwise

from app.ledger import codec, cosignatures, merkle
from app.ledger.blobs import Blob, BlobKind
from app.ledger.checkpoints import Checkpoint, Signer
from app.ledger.store import Store
from app.recovery.sources import SeasonFiles
from app.recovery.tail_signature import sign_tail, signed_tail_size
from app.rules import entries as kinds
from app.rules.entries import Entry, SeasonOpen
from app.system.errors import BadInput, CheckFailed


def own_checkpoint(signer: Signer, note: bytes) -> Checkpoint | None:
    """A season's checkpoint as first stored, without cosignatures. None unless this key signed it."""
    ours = signer.own_checkpoint(note)
    return ours if ours and "/" in ours.league and ours.origin.rpartition("/")[2].isdecimal() else None


def catch_up(store: Store, signer: Signer, files: SeasonFiles) -> Checkpoint | None:
    """Gives the newest checkpoint in `files`. It may lie beyond their entries, which shows that some are missing."""
    lines, notes = files.lines(), files.notes()
    checkpoints = _checked(signer, notes, files.name)
    newest = checkpoints[-1] if checkpoints else None
    if not lines[0]:
        return newest
    opening = _opening(signer, lines[0], files.name)
    season = opening.season
    if any(each.origin != opening.origin for each in checkpoints):
        raise CheckFailed(f"{files.name} holds checkpoints of another season than its entries.")
    if not notes and not files.pledge():
        raise BadInput(f"--from: {files.name} has no checkpoint, so its entries can't be checked.")
    checkpoints = [each for each in checkpoints if each.size <= len(lines)]
    lines = lines[: _vouched_size(signer, opening.origin, lines, checkpoints, files)]

    held = store.size(season)
    for seq, (ours, theirs) in enumerate(zip(store.lines(season), lines, strict=False)):
        if ours != theirs:
            raise CheckFailed(f"{files.name} and the database disagree at entry {seq} of season {season}.")
    entries = [codec.decode(line) for line in lines]
    for blob in _missing_blobs(store, entries, files):
        store.add_blobs([blob])
    if len(lines) > held:
        store.append(season, held, lines[held:])
    _add_checkpoints(store, signer, opening, checkpoints, entries)
    _add_cosignatures(store, season, files)
    return newest


def named_blobs(entries: Iterable[Entry]) -> dict[str, BlobKind]:
    named: dict[str | None, BlobKind] = {}
    for entry in entries:
        if isinstance(entry, SeasonOpen):
            named |= {digest: "snapshot" for each in entry.machines for digest in (each.snapshot, each.sdk)}
        elif isinstance(entry, kinds.GuestJoin):
            named |= dict.fromkeys((entry.entrant.snapshot, entry.entrant.sdk), "snapshot")
        elif isinstance(entry, kinds.WithCalls):
            named |= {call.conversation: "conversation" for call in entry.calls}
        elif isinstance(entry, kinds.Stamp):
            named |= {entry.token: "stamp", entry.certificate: "certificate"}
    return {digest: kind for digest, kind in named.items() if digest}


def _checked(signer: Signer, notes: Sequence[bytes], name: str) -> list[Checkpoint]:
    checkpoints = set()
    for note in notes:
        checkpoint = own_checkpoint(signer, note)
        if checkpoint is None:
            raise CheckFailed(f"{name} holds a checkpoint that this league's key did not sign. Is it another league's?")
        checkpoints.add(checkpoint)
    return sorted(checkpoints, key=lambda each: each.size)


def _opening(signer: Signer, line: bytes, name: str) -> SeasonOpen:
    try:
        opening = codec.decode(line)
    except BadInput as error:
        raise BadInput(f"--from: {name}: {error}") from None
    if not isinstance(opening, SeasonOpen):
        raise BadInput(f"--from: the ledger in {name} doesn't start at its season's first entry.")
    if opening.key != signer.verifier_key(opening.origin):
        raise CheckFailed(f"{name} is from another league, {opening.origin.rpartition('/')[0]}.")
    return opening


def _vouched_size(
    signer: Signer, origin: str, lines: Sequence[bytes], checkpoints: Sequence[Checkpoint], files: SeasonFiles
) -> int:
    given = files.pledge()
    tail = signed_tail_size(given) if signed_tail_size(given) <= len(lines) else 0
    tree, roots = merkle.Frontier(), {}
    for size in sorted({tail, *(each.size for each in checkpoints)}):
        tree.extend(lines[tree.size : size])
        roots[size] = tree.root
    wrong = [each.size for each in checkpoints if roots[each.size] != each.root]
    if tail and given != sign_tail(signer, origin, tail, roots[tail]):
        wrong.append(tail)
    if wrong:
        raise CheckFailed(f"{files.name} has been changed: its first {wrong[0]} entries don't give the signed root.")
    return tree.size


def _missing_blobs(store: Store, entries: Sequence[Entry], files: SeasonFiles) -> Iterator[Blob]:
    for digest, kind in named_blobs(entries).items():
        if store.blob(digest, private_too=True) is None and (data := files.read(f"blobs/{digest}")) is not None:
            if sha256(data).hexdigest() != digest:
                raise CheckFailed(f"{files.name} has been changed: blobs/{digest} doesn't give its hash.")
            yield Blob(kind, data)


def _add_checkpoints(
    store: Store, signer: Signer, opening: SeasonOpen, given: Sequence[Checkpoint], entries: Sequence[Entry]
) -> None:
    """A witness sees only some. The others were signed after each seal and each hour, and come out the same again."""
    sizes = {each.size for each in given}
    for before, entry in pairwise(entries):
        # A gap that follows its hour's reading starts no hour. A checkpoint there would be a leaf that never was.
        starts_hour = isinstance(entry, kinds.Reading | kinds.Gap) and not isinstance(before, kinds.SeasonOpen)
        if isinstance(before, kinds.Seal) or (starts_hour and getattr(entry, "cause", None) != "unsealed"):
            sizes.add(entry.seq)
    if entries and isinstance(entries[-1], kinds.SeasonClose | kinds.SeasonStop):
        sizes.add(len(entries))
    season = opening.season
    for size in sorted(sizes - {each.size for each in store.checkpoints(season)}):
        store.add_checkpoint(season, signer.sign(opening.origin, size, store.root(season, size)))


def _add_cosignatures(store: Store, season: int, files: SeasonFiles) -> None:
    """Those that the site itself would accept. The rest are left out: a ledger is whole without them."""
    witnesses = {witness.text: witness for witness in cosignatures.listed_witnesses()}
    for given in files.cosignatures():
        if given.witness in witnesses and 0 < given.size <= store.size(season):
            checkpoint = store.checkpoint(season, given.size)
            body = checkpoint.body if checkpoint else b""
            with suppress(cosignatures.NotAccepted):
                if line := witnesses[given.witness].cosignature(body, [given.line.encode()], datetime.now(UTC)):
                    cosignatures.add(store, season, cosignatures.Cosignature(given.size, given.witness, line))
