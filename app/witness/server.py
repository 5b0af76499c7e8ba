"""The witness's side of c2sp.org/tlog-witness, for the log of the one league that it watches."""

import asyncio
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from app.system.clock import Clock, whole_second
from app.witness.alarm import Alarm
from app.witness.cosigner import Cosigner
from app.witness.folder import Folder
from app.witness.league_record import LeagueRecord
from app.witness.watcher import Watcher
from league_verify.notes import MAX_NOTE_BYTES, NoteError, checkpoint_fields, from_base64, open_checkpoint, split_note
from league_verify.tree import EMPTY_ROOT, is_consistent

_UPLOAD_SECONDS = 10
_MAX_CONNECTIONS = 100
_REQUEST = re.compile(rb"old (0|[1-9][0-9]{0,18})\n((?:[A-Za-z0-9+/]{43}=\n){0,63})\n(.+)", re.DOTALL)


class WitnessServer:
    def __init__(self, watcher: Watcher, folder: Folder, cosigner: Cosigner, clock: Clock) -> None:
        self._watcher, self._folder, self._cosigner, self._clock = watcher, folder, cosigner, clock

    @contextmanager
    def serving(self, listener: socket.socket) -> Iterator[None]:
        routes = [Route("/add-checkpoint", self._receive, methods=["POST"])]
        config = uvicorn.Config(
            Starlette(routes=routes),
            log_config=None,
            log_level="error",
            server_header=False,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="witness", daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()

    async def _receive(self, request: Request) -> Response:
        body = b""
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                async for chunk in request.stream():
                    if len(body := body + chunk) > MAX_NOTE_BYTES:
                        return PlainTextResponse(f"A request is at most {MAX_NOTE_BYTES} bytes.\n", 413)
        except (TimeoutError, ClientDisconnect):
            return PlainTextResponse(f"A request must arrive within {_UPLOAD_SECONDS} seconds.\n", 408)
        return await run_in_threadpool(self.add_checkpoint, body)

    def add_checkpoint(self, request: bytes) -> Response:
        try:
            if not (parts := _REQUEST.fullmatch(request)):
                raise NoteError("send `old N`, the proof, a blank line and the checkpoint")
            origin, size, _ = checkpoint_fields(split_note(parts[3])[0])
            old, proof = int(parts[1]), [from_base64(line) for line in parts[2].decode().split()]
        except NoteError as error:
            return PlainTextResponse(f"The request is malformed: {error}.\n", 400)
        record = self._watcher.league
        if record is None or origin != record.key.name:
            return PlainTextResponse("This witness does not follow that log.\n", 404)
        with record.lock:
            if self._folder.raised():
                return PlainTextResponse("This witness has raised an alarm, and cosigns nothing more.\n", 503)
            try:
                return self._cosign(record, old, size, proof, parts[3])
            except Alarm as alarm:
                self._folder.keep(alarm, whole_second(self._clock.now()))
                return PlainTextResponse(f"{alarm}\n", 422)

    def _cosign(self, record: LeagueRecord, old: int, size: int, proof: list[bytes], note: bytes) -> Response:
        try:
            checkpoint = open_checkpoint(note, record.key)
        except NoteError:
            return PlainTextResponse("The league's key did not sign this checkpoint.\n", 403)
        held, root = (record.cosigned.size, record.cosigned.root) if record.cosigned else (0, EMPTY_ROOT)
        if old > size:
            return PlainTextResponse("The old size is larger than the checkpoint's.\n", 400)
        if old != held:
            return Response(f"{held}\n", 409, {"Content-Type": "text/x.tlog.size"})
        record.require_held(checkpoint)
        # Anyone can send a wrong proof with a real checkpoint, so this is no alarm.
        if not is_consistent(held, root, size, checkpoint.root, proof):
            return PlainTextResponse("The proof does not lead from the old size to this checkpoint.\n", 422)
        if size > held:
            record.keep_cosigned(checkpoint)
        return PlainTextResponse(f"{self._cosigner.line(checkpoint.body, self._clock.now())}\n")
