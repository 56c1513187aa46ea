"""Launching Chromium through patchright, and killing what it leaves running."""

import logging
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from patchright.async_api import Browser, Playwright, async_playwright

from crawler.compat.subprocesses import threaded_subprocess
from crawler.ladder.browsers.guard import proxy_arguments
from crawler.ladder.politeness.addresses import Origin

_DISABLED_FEATURES = (
    # Every window would render its address bar's pop-ups, which cost more than a small page.
    "PreloadTopChromeWebUI",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
    # The rest are patchright's own, since Chromium reads only the last such list.
    "AimEnabled",
    "AutoDeElevate",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "BlockOriginHeaderModificationOnRedirect",
    "DestroyProfileOnBrowserClose",
    "DialMediaRouteProvider",
    "GlobalMediaControls",
    "HttpsUpgrades",
    "LensOverlay",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "ThirdPartyStoragePartitioning",
    "Translate",
    "msEdgeUpdateLaunchServicesPreferredVersion",
    "msForceBrowserSignIn",
)
LAUNCH_ARGUMENTS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
    "--disable-sync",
    "--no-pings",
    # No guard sees WebRTC's datagrams. The second spelling is the headless shell's.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
# patchright hides `navigator.webdriver`, and drops these of Playwright's arguments because sites
# can tell. Only the stealth tier wants that.
HIDE_AUTOMATION = "--disable-blink-features=AutomationControlled"
OPENLY_AUTOMATED = (
    "--disable-back-forward-cache",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-extensions",
)
NO_SANDBOX = (
    "Chromium's sandbox cannot start on this machine, so pages are rendered without it. "
    "Allow unprivileged user namespaces, or install Chromium's sandbox helper."
)
# What Chromium prints in a launch error. The command line, which is there too, has neither.
_SANDBOX_FAILED = re.compile(r"\bsandbox(ing)?[ !]|new namespace", re.IGNORECASE)

PROFILE_OPTION = "--user-data-dir="
TEMPORARY_PROFILE = "playwright_chromiumdev_profile-*"


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Return False for the error that a killed driver leaves in a future that nobody can reach."""
    return "Connection closed while reading from the driver" not in str(record.msg)


logging.getLogger("asyncio").addFilter(_is_worth_logging)


def launch_options(
    executable: str | None, sockets: Iterable[Origin], *, stealthy: bool, accept_language: bool
) -> dict[str, Any]:
    # Chromium puts the header back if it is only taken off a request.
    language = () if accept_language else ("--accept-lang=",)
    added, removed = ((), ()) if stealthy else (OPENLY_AUTOMATED, (HIDE_AUTOMATION,))
    return {
        "executable_path": executable,
        "args": [*LAUNCH_ARGUMENTS, *added, *language, *proxy_arguments(sockets)],
        # Chromium has no sandbox for root.
        "chromium_sandbox": not (hasattr(os, "geteuid") and os.geteuid() == 0),
        "ignore_default_args": ["--disable-popup-blocking", *removed],
        # Signals are the crawl's to handle; Ctrl-C hangs if the driver leaves first.
        "handle_sigint": False,
        "handle_sigterm": False,
    }


class Driver:
    """patchright's Node process, and the one browser that it launches or connects to."""

    def __init__(self, endpoint: str | None, options: dict[str, Any]) -> None:
        self.endpoint = endpoint
        self.processes = Processes()
        self.sandbox_failed = False
        self._options = options
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None

    async def start(self) -> Browser:
        async with threaded_subprocess("run-driver", self.processes.adopt):
            self._playwright = await async_playwright().start()
        self._browser = await self._launch(self._playwright)
        self.processes.adopt_descendants()
        return self._browser

    async def stop(self) -> None:
        self.processes.adopt_descendants()  # a frozen renderer outlives the browser
        if self._browser:
            await self._browser.close()
        if self._playwright:
            await self._playwright.stop()

    async def _launch(self, playwright: Playwright) -> Browser:
        chromium, endpoint, options = playwright.chromium, self.endpoint, self._options
        if endpoint:
            over_cdp = endpoint.startswith("http") or "/devtools/" in endpoint
            return await (chromium.connect_over_cdp if over_cdp else chromium.connect)(endpoint)
        try:
            return await chromium.launch(**options)
        except Exception as error:
            if not (options["chromium_sandbox"] and _SANDBOX_FAILED.search(str(error))):
                raise
        self.sandbox_failed = True
        options["chromium_sandbox"] = False
        return await chromium.launch(**options)


class Processes:
    """The processes behind one browser: the driver, and all that it starts.

    They are killed if they will not close. Our own death needs no such help: the driver and the
    browser each exit when the pipe to their parent closes.
    """

    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()
        self._profiles: set[Path] = set()

    def adopt(self, pid: int) -> None:
        with suppress(psutil.Error):
            self._known.add(psutil.Process(pid))

    def adopt_descendants(self) -> None:
        """Record descendants while their parents live, since an orphan cannot be traced to us."""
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
