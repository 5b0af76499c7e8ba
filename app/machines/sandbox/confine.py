"""Run as a script: shuts itself in, then becomes the machine. Each import here adds to every machine's start.

confine.py REFEREE_PID RULESET_FD FILTER_HEX MEMORY_BYTES FILE_BYTES OPEN_FILES PROGRAM ARGUMENT...
"""

import os
import sys

OWN_PID = 0x7FFFFF5A
COULD_NOT_START = 126

_SIGKILL, _SIGPIPE = 9, 13
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_SECCOMP_MODE_FILTER = 2
_LANDLOCK_RESTRICT_SELF = 446
_CAPABILITY_VERSION_3 = 0x20080522
_FILE_CAPABILITIES = 0b110  # root keeps its way through other users' folders, where Landlock still has the last word


def _confine(referee: int, ruleset: int, program: bytes, memory: int, file_size: int, open_files: int) -> None:
    import ctypes
    import resource

    libc = ctypes.CDLL(None, use_errno=True)

    def call(name: str, *arguments: object) -> None:
        wide = (ctypes.c_ulong(value) if isinstance(value, int) else value for value in arguments)
        if getattr(libc, name)(*wide) == -1:
            raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")

    try:
        with open("/proc/self/oom_score_adj", "wb") as file:
            file.write(b"1000")  # a host that runs out of memory ends a machine, not the referee
    except OSError:
        pass

    # Else each machine, as it is asked, takes the processor from the referee, which has yet to ask the rest.
    if os.sched_getscheduler(0) == os.SCHED_OTHER:
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

    header, capabilities = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    call("capget", header, capabilities)
    kept = capabilities[0] & _FILE_CAPABILITIES
    call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))

    call("prctl", _PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0)
    if os.getppid() != referee:
        raise OSError("the league has ended")
    libc.signal(_SIGPIPE, None)  # Python ignores it, and the machine would inherit that

    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)

    program = program.replace(OWN_PID.to_bytes(4, sys.byteorder), os.getpid().to_bytes(4, sys.byteorder))
    instructions = ctypes.create_string_buffer(program)
    sock_fprog = (ctypes.c_ulong * 2)(len(program) // 8, ctypes.addressof(instructions))
    call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, sock_fprog, 0, 0)

    for kind, wanted in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_SIGPENDING, 256),  # queued signals and timers come out of what all the user's processes share
        (resource.RLIMIT_FSIZE, file_size),
        (resource.RLIMIT_NOFILE, open_files),
        (resource.RLIMIT_AS, memory),
    ):
        hard = resource.getrlimit(kind)[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (limit, limit))


if __name__ == "__main__":
    try:
        _confine(int(sys.argv[1]), int(sys.argv[2]), bytes.fromhex(sys.argv[3]), *map(int, sys.argv[4:7]))
        os.execv(sys.argv[7], sys.argv[7:])
    except OSError as error:
        print(f"league: {sys.argv[7]} can't be started in the sandbox: {error}", file=sys.stderr)
        sys.exit(COULD_NOT_START)
