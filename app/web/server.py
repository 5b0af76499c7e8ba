"""Serving the application."""

import errno
import os
import socket
import sys
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from app.evidence import worker
from app.installation import environment, logs
from app.installation.home import Home
from app.installation.settings import Settings
from app.installation.site_address import noting_address
from app.ledger.cosignatures import listed_witnesses
from app.ledger.store import Store
from app.referee.dead_replays import end_dead_replays
from app.system.errors import BadInput
from app.web.application import create_app


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        listener = socket.create_server(address[:2], family=family, backlog=2048)
    except (socket.gaierror, UnicodeError):
        raise BadInput(f"--host: {host!r} is not an address. Try 127.0.0.1, or 0.0.0.0 for every one.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadInput(f"Port {port} is in use on {host}. Stop what holds it, or choose another --port.") from None
        cause = os.strerror(error.errno or 0)
        raise BadInput(f"The site can't listen on {host}, port {port}: {cause}. Check --host and --port.") from None
    listener.set_inheritable(True)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _app_with_logs(home: Home) -> FastAPI:
    logs.configure("web")
    return create_app(home)


def serve(home: Home, host: str, port: int, workers: int = 1) -> None:
    """Until interrupted. The evidence is worked out beside it, by one process however many workers there are."""
    with listen(host, port) as listener:
        # Here, so that a bad setting or database is one clear message and not a crash in each worker.
        Settings.load()
        listed_witnesses()
        Store.open(home).close()
        end_dead_replays(home)
        config = uvicorn.Config(
            partial(create_app if workers == 1 else _app_with_logs, home),
            factory=True,
            workers=workers,
            access_log=False,
            forwarded_allow_ips=environment.trusted_proxies(),
            log_config=None,
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=5,
            timeout_worker_healthcheck=60,  # on a busy machine a slow worker is not a dead one
        )
        if workers == 1:
            config.load()
        print(f"The site is at {address_of(listener)} (Ctrl+C stops it).", file=sys.stderr, flush=True)
        with worker.running(home), noting_address(home, address_of(listener)):
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                Multiprocess(config, sockets=[listener]).run()
