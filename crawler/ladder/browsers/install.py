"""`python -m crawler.ladder.browsers.install`: find a browser, or get one."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil

from crawler.ladder.browsers.locate import find_browser, named_browser

Command = Sequence[str]

STEP_SECONDS = 300
PLAYWRIGHT_DOWNLOAD = (sys.executable, "-m", "playwright", "install", "--no-shell", "chromium")
PACKAGE_MANAGERS: dict[str, Sequence[Command]] = {
    "apt-get": (("apt-get", "update"), ("apt-get", "install", "-y", "chromium")),
    "dnf": (("dnf", "install", "-y", "chromium"),),
    "brew": (("brew", "install", "--cask", "google-chrome"),),
}
RUN_AS_USER = {"brew"}


def main() -> int:
    if (named := named_browser()) and not find_browser():
        print(f"TIERCRAWL_BROWSER={named} is not a program: correct or unset it.", file=sys.stderr)
        return 1
    ways = _ways_to_install()
    while not (browser := _working_browser()):
        commands = next(ways, None)
        if commands is None:
            print(f"No working Chromium, and none could be installed: {_remedy()}", file=sys.stderr)
            return 1
        for command in commands:
            print("Trying:", *command, flush=True)
            _succeeds(command)
    print(f"Browser: {browser}")
    return 0


def _working_browser() -> str | None:
    """A download can lack the system's libraries, which the system's package then brings."""
    browser = find_browser()
    # On Windows, `--version` opens a window instead.
    return browser if browser and (os.name == "nt" or _succeeds((browser, "--version"))) else None


def _ways_to_install() -> Iterator[Sequence[Command]]:
    yield (PLAYWRIGHT_DOWNLOAD,)
    if manager := _package_manager():
        commands = PACKAGE_MANAGERS[manager]
        if manager in RUN_AS_USER or os.geteuid() == 0:
            yield commands
        elif _succeeds(("sudo", "-n", "true")):
            yield [("sudo", "-n", *command) for command in commands]


def _package_manager() -> str | None:
    return next(filter(shutil.which, PACKAGE_MANAGERS), None)


def _remedy() -> str:
    manager = _package_manager()
    if manager is None:
        return "install Chrome or Chromium, and set TIERCRAWL_BROWSER to its path."
    sudo = "" if manager in RUN_AS_USER else "sudo "
    return f"run `{sudo}{' '.join(PACKAGE_MANAGERS[manager][-1])}`."


def _succeeds(command: Command) -> bool:
    quiet = subprocess.DEVNULL
    try:
        process = psutil.Popen(list(command), stdin=quiet, stdout=quiet, stderr=quiet)
    except OSError:
        return False
    try:
        return process.wait(STEP_SECONDS) == 0
    except psutil.TimeoutExpired:
        for member in (*process.children(recursive=True), process):
            with suppress(psutil.Error):
                member.terminate()
        return False


if __name__ == "__main__":
    sys.exit(main())
