"""A command as `league run` starts it: it stops when its standard input closes, so it can't outlive its supervisor."""

import os
import signal
import threading
import time

from app.cli.main import dispatch
from app.operations.processes.supervisor import GRACE_SECONDS
from app.system.parent import wait_for_parent_to_end


def _stop_when_orphaned() -> None:
    wait_for_parent_to_end()
    if os.name == "posix":
        os.killpg(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    dispatch()  # trouble with a file may pass, so here it is a crash, after which the supervisor tries again
