"""Finding Chrome, Edge or Chromium. Run as a program, it also installs one."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

import psutil

from crawler.installation import shell_program

COMMANDS = (
    *("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome"),
    *("microsoft-edge-stable", "microsoft-edge"),
)
# For cron and services, whose PATH is short.
LINUX_PATHS = (
    *("/usr/bin/chromium", "/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge"),
    "/snap/bin/chromium",
)
# Below a `chromium-REVISION` folder. The headless shell is left out: it is not a whole browser,
# and says so in its client hints.
DOWNLOADED = (
    "chrome-linux*/chrome",
    "chrome-mac*/*.app/Contents/MacOS/*",
    "chrome-win*/chrome.exe",
)
MACOS_APPLICATIONS = ("Chromium", "Google Chrome", "Microsoft Edge")
WINDOWS_ROOTS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "LOCALAPPDATA")
WINDOWS_PROGRAMS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)

Command = Sequence[str]

STEP_SECONDS = 300
PLAYWRIGHT_DOWNLOAD = (sys.executable, "-m", "patchright", "install", "--no-shell", "chromium")
PACKAGE_MANAGERS: dict[str, Sequence[Command]] = {
    "apt-get": (("apt-get", "update"), ("apt-get", "install", "-y", "chromium")),
    "dnf": (("dnf", "install", "-y", "chromium"),),
    "brew": (("brew", "install", "--cask", "google-chrome"),),
}
RUN_AS_USER = {"brew"}


def named_browser(configured: str | None = None) -> str | None:
    return configured or os.environ.get("TIERCRAWL_BROWSER")


def find_browser(configured: str | None = None) -> str | None:
    """Return the browser's executable. One that the user named is never replaced by another."""
    if named := named_browser(configured):
        return shutil.which(str(Path(named).expanduser()) if named.startswith("~") else named)
    candidates = (*_downloaded(), *usual_places(sys.platform, os.environ))
    return next(filter(None, map(shutil.which, candidates)), None)


def usual_places(platform: str, environment: Mapping[str, str]) -> list[str]:
    """Return the commands and paths that an installed browser may have, the preferred first."""
    if platform == "win32":  # no bare command, which Windows would seek in the current folder
        roots = [*filter(None, map(environment.get, WINDOWS_ROOTS))]
        return [str(PureWindowsPath(root, each)) for each in WINDOWS_PROGRAMS for root in roots]
    if platform == "darwin":
        return [
            str(PurePosixPath(root, f"Applications/{name}.app/Contents/MacOS/{name}"))
            for name in MACOS_APPLICATIONS
            for root in filter(None, ("/", environment.get("HOME")))
        ] + [*COMMANDS]
    return [*COMMANDS, *LINUX_PATHS]


def remedy() -> str:
    """Name our own interpreter: under uvx, or outside its venv, `tiercrawl` is not on the PATH."""
    python = shell_program(Path(sys.executable))
    return f"To get one, run: {python} -P -m crawler.cli doctor --install-browser"


def _downloaded() -> Iterator[str]:
    """Yield the executables that Playwright has downloaded, newest first."""
    folders = _playwright_cache().glob("chromium-[0-9]*")
    for folder in sorted(folders, key=lambda path: (len(path.name), path.name), reverse=True):
        if (folder / "INSTALLATION_COMPLETE").exists():
            for pattern in DOWNLOADED:
                yield from map(str, folder.glob(pattern))


def _playwright_cache() -> Path:
    if chosen := os.environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return Path(chosen)
    caches = {
        "darwin": "~/Library/Caches",
        "win32": os.environ.get("LOCALAPPDATA", "~/AppData/Local"),
    }
    cache = caches.get(sys.platform) or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(cache).expanduser() / "ms-playwright"


def main() -> int:
    if (named := named_browser()) and not find_browser():
        print(f"TIERCRAWL_BROWSER={named} is not a program: correct or unset it.", file=sys.stderr)
        return 1
    ways = _ways_to_install()
    while not (browser := _working_browser()):
        commands = next(ways, None)
        if commands is None:
            print(
                f"No working Chromium, and none could be installed: {_by_hand()}", file=sys.stderr
            )
            return 1
        for command in commands:
            print("Trying:", *command, flush=True)
            _succeeds(command)
    print(f"Browser: {browser}")
    return 0


def _working_browser() -> str | None:
    """Return a browser that starts. A download can lack libraries that a system package brings."""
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


def _by_hand() -> str:
    manager = _package_manager()
    if manager is None:
        return "install Chrome or Edge, or set TIERCRAWL_BROWSER to the path of one."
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
