"""The processes behind one browser: Playwright's Node driver, and all that it starts."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

PROFILE_OPTION = "--user-data-dir="
TEMPORARY_PROFILE = "playwright_chromiumdev_profile-*"

# Playwright does not tell its driver's id, so the driver is the child that was not there before.
_one_start_at_a_time = asyncio.Lock()


class Processes:
    """Kills what will not close.

    Our own death needs no such help: the driver and the browser each leave when the pipe to
    their parent closes.
    """

    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()
        self._profiles: set[Path] = set()

    @asynccontextmanager
    async def adopting_driver(self) -> AsyncIterator[None]:
        async with _one_start_at_a_time:
            before = set(psutil.Process().children())
            try:
                yield
            finally:
                born = set(psutil.Process().children()) - before
                self._known |= {child for child in born if "run-driver" in _arguments(child)}

    def adopt_descendants(self) -> None:
        """Note them while their parents live: an orphan can no longer be traced to us."""
        traced: set[psutil.Process] = set()
        for process in sorted(self._known, key=lambda process: process.pid):
            if process not in traced:
                with suppress(psutil.Error):
                    traced.update(process.children(recursive=True))
        self._known |= traced
        self._profiles.update(
            Path(argument.removeprefix(PROFILE_OPTION))
            for process in traced
            for argument in _arguments(process)
            if argument.startswith(PROFILE_OPTION)
        )

    def kill(self) -> None:
        self.adopt_descendants()
        while self._known:
            with suppress(psutil.Error):  # psutil refuses an id that has been reused
                self._known.pop().kill()
        for profile in self._profiles:
            if profile.match(TEMPORARY_PROFILE):
                shutil.rmtree(profile, ignore_errors=True)


def _arguments(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []
