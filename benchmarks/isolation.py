"""A network of loopback alone, so that nothing a real page names can be reached."""

import os
import shutil
import sys

_INSIDE = "TIERCRAWL_BENCH_UNSHARED"
_START = f'PATH="$PATH:/usr/sbin" ip link set lo up && export {_INSIDE}=1 && exec "$@"'


def leave_the_network() -> None:
    """Starts this program again in a network namespace, unless that is where it runs."""
    if _INSIDE in os.environ:
        return
    if not shutil.which("unshare"):
        raise SystemExit("The benchmark needs Linux, with `unshare` and `ip`.")
    user = ["--map-root-user"] if os.geteuid() else []
    again = [sys.executable, *sys.orig_argv[1:]]
    sys.stdout.flush()
    os.execvp("unshare", ["unshare", "--net", *user, "sh", "-c", _START, "sh", *again])
