"""The guard that keeps tests on loopback. It is tried with audit events alone, so nothing is ever sent."""

import sys

import pytest


@pytest.mark.parametrize(
    "event", [("socket.connect", None, ("192.0.2.1", 80)), ("socket.getaddrinfo", "league.invalid", 80, 0, 0, 0)]
)
def test_an_attempt_beyond_loopback_is_refused_and_recorded(tmp_path, monkeypatch, event):
    with monkeypatch.context() as patch:
        patch.setenv("TEST_OFFLINE_LOG", str(tmp_path / "log"))
        sys.audit("socket.connect", None, ("127.0.0.1", 80))
        with pytest.raises(OSError, match="loopback"):
            sys.audit(*event)
    assert len((tmp_path / "log").read_text().split()) == 1
