"""The log, as files named by their hashes, for `league_verify.published` and the Verify page to read."""

import gzip
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from hashlib import sha256

import msgspec

from app.ledger import codec, cosignatures
from app.ledger.cosignatures import Cosignature
from app.ledger.league_log import LeagueLog
from app.ledger.store import Store
from app.publishing import packs
from app.publishing.addresses import Address
from app.publishing.folder import Folder
from app.publishing.record import Contents, Piece
from app.publishing.renderer import Renderer
from app.reports.export import public_blob_hashes
from app.web.log.index import log_index
from league_verify.published import BLOBS_ROUTE, file_of_hash

PIECE_BYTES = 512 << 10
_PAGE = 200

Row = tuple[int, bytes]
"""A line of a list, after the size that it belongs to."""


class LogFiles:
    def __init__(self, store: Store, renderer: Renderer, folder: Folder, earlier: Contents) -> None:
        self._store, self._renderer, self._folder = store, renderer, folder
        self.contents = Contents(files=dict(earlier.files), lists=dict(earlier.lists))

    async def add_season(self, number: int, size: int) -> None:
        store, log = self._store, f"/api/log/{number}"
        self._extend_packs(number, size)

        def checkpoints(after: int) -> Iterator[Row]:
            for each in store.checkpoints(number, after):
                yield each.size, codec.encode({"note": each.note.decode(), "size": each.size})

        self._extend(f"{log}/entries", size, lambda after: enumerate(store.lines(number, after, size), after + 1))
        self._extend(f"{log}/checkpoints", size, checkpoints)
        self._extend_cosignatures(log, size, lambda after: cosignatures.after(store, number, after, _PAGE))
        await self._add_reply(Address(f"{log}/checkpoint", (("size", str(size)),)))
        await self._add_reply(Address(f"/api/seasons/{number}/standings"))
        await self._add_reply(Address(f"/api/seasons/{number}/diary"))

    async def add_league(self, sizes: dict[int, int]) -> None:
        """`sizes` are the seasons as they are being published. The league may have moved on since."""
        index = log_index(self._store, [witness.text for witness in cosignatures.listed_witnesses()])
        seasons = tuple(replace(each, size=sizes[each.season]) for each in index.seasons if each.season in sizes)
        self.contents.files["/api/log"] = self._keep(msgspec.json.encode(replace(index, seasons=seasons)))
        log, route = LeagueLog(self._store), "/api/league-log"
        size = log.size()

        def leaves(after: int) -> Iterator[Row]:
            return ((leaf.size, codec.encode(leaf)) for leaf in log.leaves(after))

        self._extend(f"{route}/leaves", size, leaves)
        self._extend_cosignatures(route, size, lambda after: log.cosignatures_after(after, _PAGE))
        if size:
            await self._add_reply(Address(f"{route}/checkpoint", (("size", str(size)),)))

    async def _add_reply(self, address: Address) -> None:
        self.contents.files[address.path] = self._keep(await self._renderer.required(address))

    def _extend_cosignatures(self, log: str, size: int, page_after: Callable[[int], list[Cosignature]]) -> None:
        def rows(after: int) -> Iterator[Row]:
            while page := page_after(after):
                yield from ((each.size, codec.encode(each)) for each in page)
                after = page[-1].size

        # A slow witness may cosign a checkpoint that is no longer the latest.
        self._extend(f"{log}/cosignatures", size, rows, reopened=2)

    def _extend(self, route: str, size: int, rows_after: Callable[[int], Iterable[Row]], reopened: int = 1) -> None:
        """The last pieces are made again, and the others stay as they are."""
        pieces: list[Piece] = self.contents.lists.get(route, [])[:-reopened]
        last, lines = pieces[-1][0] if pieces else 0, bytearray()
        for reached, line in rows_after(last):
            if reached > size:
                break
            if len(lines) >= PIECE_BYTES and reached > last:
                pieces.append((last, self._keep_piece(bytes(lines))))
                lines.clear()
            last = reached
            lines += line + b"\n"
        self.contents.lists[route] = [*pieces, (last, self._keep_piece(bytes(lines)))] if lines else pieces

    def _extend_packs(self, number: int, size: int) -> None:
        """The last pack is made again. An entry goes before its blobs, so that a page needs no other file."""
        route = f"/api/log/{number}/blobs"
        pieces, pack = self.contents.lists.get(route, [])[:-1], packs.Pack()
        reached = pieces[-1][0] if pieces else 0
        for entry in self._store.entries(number, reached, size):
            if not (digests := public_blob_hashes([entry])):
                continue
            if len(pack) >= packs.FULL_BYTES:
                pieces.append((reached, self._keep_piece(bytes(pack))))
                pack = packs.Pack()
            reached = entry.seq + 1
            pack.add(str(entry.seq), codec.encode(entry))
            for blob in filter(None, map(self._store.blob, digests)):
                if pack.has_room_for(blob.data):
                    pack.add(blob.hash, blob.data)
                else:
                    self.contents.files[BLOBS_ROUTE + blob.hash] = self._keep(blob.data)
        self.contents.lists[route] = [*pieces, (reached, self._keep_piece(bytes(pack)))] if pack else pieces

    def _keep_piece(self, data: bytes) -> str:
        return self._keep(gzip.compress(data, compresslevel=6, mtime=0))

    def _keep(self, data: bytes) -> str:
        digest = sha256(data).hexdigest()
        self._folder.stage(file_of_hash(digest), data)
        return digest
