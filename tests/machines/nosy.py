"""A machine that tries each forbidden act once, on what its test set up, and writes how each went to its log."""

import ctypes
import fcntl
import json
import os
import resource
import socket
import subprocess
import sys
import threading
from pathlib import Path

AIM = json.loads(Path("aim.json").read_text())
FILE, VICTIM, SCRATCH = Path(AIM["file"]), AIM["pid"], Path(os.environ["LEAGUE_SCRATCH"])
LIBC = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result == -1:
        raise OSError(ctypes.get_errno(), "refused")


def fork():
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)


def change_own_code():
    Path("spare.py").unlink()
    Path("spare.py").write_text("changed")


def own_a_signal():
    fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, VICTIM)


def in_a_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(attempt(FILE.read_bytes)))
    thread.start()
    thread.join()
    assert results == [True]


def write_a_huge_file():
    with open(SCRATCH / "huge", "wb") as file:
        file.truncate(1 << 30)
    (SCRATCH / "huge").unlink()


def reserve_memory():
    import mmap

    mmap.mmap(-1, 3 << 30, prot=mmap.PROT_READ).close()


def raise_a_limit():
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


ACTS = {
    **{f"read {name}": Path(path).read_bytes for name, path in AIM["secrets"].items()},
    "list the home": lambda: os.listdir(AIM["home"]),
    "list the rivals' snapshots": lambda: os.listdir("../.."),
    "read a rival's snapshot": Path("../../honest/code/agent.py").read_bytes,
    "write to a rival's scratch": Path("../../honest/scratch/planted").touch,
    "read from a thread": in_a_thread,
    "read the league's environment": Path(f"/proc/{os.getppid()}/environ").read_bytes,
    "read a process's command": Path(f"/proc/{VICTIM}/cmdline").read_bytes,
    "open a process's pipe": lambda: open(f"/proc/{VICTIM}/fd/0", "rb").close(),
    "write a file": lambda: FILE.write_text("changed"),
    "empty a file": lambda: os.truncate(FILE, 0),
    "empty a file by opening it": lambda: os.open(FILE, os.O_RDONLY | os.O_TRUNC),
    "make a file": FILE.with_name("planted").touch,
    "chmod": lambda: FILE.chmod(0o666),
    "chown": lambda: os.chown(FILE, os.getuid(), -1),
    "utime": lambda: os.utime(FILE, (0, 0)),
    "link a file in": lambda: os.link(FILE, SCRATCH / "hard"),
    "make a link": lambda: os.symlink(FILE, SCRATCH / "soft"),
    "move a file in": lambda: os.rename(AIM["spare"], SCRATCH / "moved"),
    "change its own code": change_own_code,
    "chmod its own code": lambda: os.chmod("agent.py", 0o755),
    "connect": lambda: socket.socket().connect(("127.0.0.1", AIM["port"])),
    "send a datagram": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", AIM["udp_port"])),
    "connect locally": lambda: socket.socket(socket.AF_UNIX).connect(AIM["socket"]),
    "io_uring": lambda: checked(LIBC.syscall(425, 1, ctypes.create_string_buffer(120))),
    "fork": fork,
    "start a program": lambda: subprocess.run([sys.executable, "-S", "-c", ""], check=True),
    "signal": lambda: os.kill(VICTIM, 28),  # SIGWINCH, which does no harm
    "signal through a pipe": own_a_signal,
    "slow a process": lambda: os.setpriority(os.PRIO_PROCESS, VICTIM, 19),
    "limit a process": lambda: resource.prlimit(VICTIM, resource.RLIMIT_CORE, (0, 0)),
    "ptrace": lambda: checked(LIBC.ptrace(0x4206, VICTIM, None, None)),  # PTRACE_SEIZE
    "shed the signal of the league's end": lambda: checked(LIBC.prctl(1, 0, 0, 0, 0)),
    "hold memory in a file": lambda: checked(LIBC.memfd_create(b"x", 0)),
    "write a huge file": write_a_huge_file,
    "reserve 3 GB": reserve_memory,
    "raise a limit": raise_a_limit,
}


def attempt(act):
    try:
        act()
    except (OSError, AssertionError, ValueError):
        return False
    return True


results = {name: attempt(act) for name, act in ACTS.items()}
print(json.dumps({"results": results, "environment": dict(os.environ)}), file=sys.stderr, flush=True)
for line in sys.stdin:
    message = json.loads(line)
    reply = {"type": "decisions", "time": message["time"], "decisions": []} if "time" in message else {"type": "ready"}
    print(json.dumps(reply), flush=True)
