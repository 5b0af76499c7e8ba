"""Refuses every connection and name look-up beyond loopback, in the tests and in the Python processes that they start.

An attempt is also written to the file that TEST_OFFLINE_LOG names, so that it fails its test even if it is caught.
"""

import ipaddress
import os
import sys


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "", "localhost", "0.0.0.0", "::") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_local(host) and (log := os.environ.get("TEST_OFFLINE_LOG")):
        with open(log, "a") as file:
            file.write(f"{host}\n")
        raise OSError(f"tests stay on loopback, and {host} is beyond it")


sys.addaudithook(_watch)
