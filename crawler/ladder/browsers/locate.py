"""Find a Chromium or Chrome on this machine, without starting anything."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

COMMANDS = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome")
# Below a `chromium-REVISION` folder. The headless shell is left out: it is not a whole browser,
# and says so in its client hints.
DOWNLOADED = (
    "chrome-linux*/chrome",
    "chrome-mac*/*.app/Contents/MacOS/*",
    "chrome-win*/chrome.exe",
)
MACOS_APPLICATIONS = ("Chromium", "Google Chrome")
WINDOWS_ROOTS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
WINDOWS_FOLDERS = ("Chromium", "Google/Chrome")


def named_browser(configured: str | None = None) -> str | None:
    return configured or os.environ.get("TIERCRAWL_BROWSER")


def find_browser(configured: str | None = None) -> str | None:
    """The browser's executable. One that the user named is never replaced by another."""
    if named := named_browser(configured):
        return shutil.which(str(Path(named).expanduser()) if named.startswith("~") else named)
    candidates = (*_downloaded(), *COMMANDS, *_installed())
    return next(filter(None, map(shutil.which, candidates)), None)


def _downloaded() -> Iterator[str]:
    """Playwright's downloads, newest first."""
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


def _installed() -> Iterator[str]:
    for name in MACOS_APPLICATIONS:
        for folder in (Path("/Applications"), Path.home() / "Applications"):
            yield str(folder / f"{name}.app/Contents/MacOS/{name}")
    for root in filter(None, map(os.environ.get, WINDOWS_ROOTS)):
        for name in WINDOWS_FOLDERS:
            yield str(Path(root, name, "Application/chrome.exe"))
