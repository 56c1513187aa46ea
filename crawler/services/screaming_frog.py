"""Asking a running Screaming Frog, over MCP, to export its newest crawl of the project's site."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from crawler import trust
from crawler.config.model import Config, McpServer
from crawler.discovery.urls import normalise
from crawler.errors import TiercrawlError
from crawler.installation import how_to_install
from crawler.services.http import json_or_none
from crawler.wording import printable

if TYPE_CHECKING:
    from mcp import Client

LIST, LOAD, PROGRESS = "sf_list_crawls", "sf_load_crawl", "sf_crawl_progress"
EXPORT, TASK_STATUS = "sf_export_seo_element_urls", "sf_task_status"

_MOST_CRAWLS = 100
_ID_KEYS = ("instanceDirName", "databaseId", "crawlId")  # it differs by tool and by release
_DATE_FORMATS = ("%b %d, %Y, %I:%M:%S %p", "%b %d, %Y %I:%M:%S %p", "%b %d, %Y")
_BUSY = re.compile(r"\bbusy\b|cannot be called currently", re.IGNORECASE)
_TIMED_OUT = re.compile(r"timed? ?out", re.IGNORECASE)
_WORKING = re.compile(r"load(?!ed)|(?<!in)active|analysis|running|busy", re.IGNORECASE)
_TASK_FAILED = re.compile(r"\b(FAILED|CANCELLED)\b")
_TASK_RUNNING = re.compile(r"\b(RUNNING|PENDING|IN_PROGRESS)\b")
_SDK_LOGGERS = ("mcp", "client", "httpx2", "httpcore2")


class LiveUnavailable(TiercrawlError):
    """Live mode gave no export. The audit warns and reads the files instead."""

    code = "sf_live_unavailable"


class _ToolError(LiveUnavailable):
    """The server answers, but one tool call failed."""

    def __init__(self, tool: str, reply: str) -> None:
        super().__init__(
            f"Screaming Frog did not complete {tool} ({_brief(reply)}). "
            "Check what the application is doing, and try again."
        )
        self.reply = reply


async def export_live(config: Config) -> Path:
    """Export the newest crawl, and return the NDJSON file. Every failure is a LiveUnavailable."""
    server = config.sf.mcp
    limit = asyncio.timeout(server.max_wait_seconds)
    try:
        folder = _folder(server)
        async with limit, _connect(server) as client:
            return await _Exporter(client, server).export(config.domain, folder)
    except Exception as raised:  # the SDK's failures have no common class, and come in groups
        error: BaseException = raised
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, LiveUnavailable):
            raise error from None
        if limit.expired():
            raise LiveUnavailable(
                "Screaming Frog had not loaded and exported the crawl after "
                f"{server.max_wait_seconds:g} s. Let it finish what it is doing, "
                "or raise sf.mcp.max_wait_seconds."
            ) from None
        raise LiveUnavailable(
            f"No usable answer from Screaming Frog at {server.url} "
            f"({_brief(str(error) or type(error).__name__)}). "
            "Start its MCP server, or correct sf.mcp.url."
        ) from None


def _folder(server: McpServer) -> Path:
    remedy = "Set it to the folder in which Screaming Frog's MCP server may write."
    if not server.allowed_directory:
        raise LiveUnavailable(f"sf.mcp.allowed_directory is not set. {remedy}")
    with suppress(OSError, RuntimeError):  # unreadable, or ~ of an unknown user
        folder = Path(server.allowed_directory).expanduser()
        if folder.is_dir():
            return folder
    raise LiveUnavailable(
        f"sf.mcp.allowed_directory ({_brief(server.allowed_directory)}) is not a folder. {remedy}"
    )


@asynccontextmanager
async def _connect(server: McpServer) -> AsyncIterator["Client"]:
    try:
        import httpx2
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client
    except ImportError:
        raise LiveUnavailable(f"Live mode needs the MCP SDK. {how_to_install('mcp')}") from None
    for name in _SDK_LOGGERS:  # they log a traceback for each failure that we report in a line
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # A proxy in the environment is for sites, not for an application on this machine.
    # Reads have no limit here, since each call has its own.
    timeout = httpx2.Timeout(server.timeout, read=None)

    async def limit_session_end(request: httpx2.Request) -> None:
        if request.method == "DELETE":
            request.extensions["timeout"] = httpx2.Timeout(server.timeout).as_dict()

    hooks, tls = {"request": [limit_session_end]}, trust.client_context("http")
    async with (
        httpx2.AsyncClient(timeout=timeout, trust_env=False, event_hooks=hooks, verify=tls) as http,
        Client(
            streamable_http_client(server.url, http_client=http),
            mode="legacy",  # Screaming Frog expects the `initialize` handshake
            read_timeout_seconds=server.timeout,
            validate_tool_results=False,
        ) as client,
    ):
        yield client


class _Exporter:
    def __init__(self, client: "Client", server: McpServer) -> None:
        self._client = client
        self._server = server
        self._has_tasks = False

    async def export(self, domain: str, folder: Path) -> Path:
        tools = await self._tools()
        # Without a limit, only the last few crawls are listed.
        limit = tools[LIST].get("properties", {}).get("limit")
        most = {} if limit is None else {"limit": int(limit.get("maximum", _MOST_CRAWLS))}
        crawl = newest_crawl(await self._call(LIST, most), domain)
        self._has_tasks = TASK_STATUS in tools
        if not await self._is_ready(crawl, named=True):
            await self._load(crawl)
        # A name of its own, so that no earlier export can pass for this one. The server
        # refuses an absolute path.
        file = folder / f"tiercrawl-{uuid4().hex}.ndjson"
        arguments = {"seo_element_name": "Structured Data", "filter_name": "All"}
        await self._call(
            EXPORT, arguments | {"file_path": file.name}, self._server.max_wait_seconds
        )
        # Some releases answer at once and write in the background.
        await self._until_ready(crawl)
        while await self._task_is_running(EXPORT):
            await asyncio.sleep(self._server.poll_seconds)
        if not file.is_file():
            raise LiveUnavailable(
                f"Screaming Frog reported an export, but it is not in {_brief(str(folder))}. "
                "Set sf.mcp.allowed_directory to the folder in which its MCP server writes."
            )
        return file

    async def _tools(self) -> dict[str, dict[str, Any]]:
        """Return each tool's input schema. Raise if the server lacks one that we need."""
        tools: dict[str, dict[str, Any]] = {}
        cursor = None
        while True:
            page = await self._client.list_tools(cursor=cursor)
            tools |= {tool.name: tool.input_schema for tool in page.tools}
            if not (cursor := page.next_cursor):
                break
        if missing := [name for name in (LIST, LOAD, PROGRESS, EXPORT) if name not in tools]:
            raise LiveUnavailable(
                f"The MCP server at {self._server.url} lacks {', '.join(missing)}. "
                "Check that sf.mcp.url is Screaming Frog's."
            )
        return tools

    async def _load(self, crawl: str) -> None:
        """Load a crawl. A slow call is left pending, since the SDK would cancel it on a timeout."""
        call = self._call(LOAD, {"crawl_id": crawl}, self._server.max_wait_seconds)
        loading = asyncio.create_task(call)
        try:
            await asyncio.wait([loading], timeout=self._server.timeout)
            while True:
                error = loading.exception() if loading.done() else None
                if error and not (isinstance(error, _ToolError) and _TIMED_OUT.search(error.reply)):
                    raise error
                running = loading.done() and await self._task_is_running(LOAD)
                if not running and await self._is_ready(crawl):
                    return
                await asyncio.sleep(self._server.poll_seconds)
        finally:
            loading.cancel()
            await asyncio.gather(loading, return_exceptions=True)

    async def _until_ready(self, crawl: str) -> None:
        while not await self._is_ready(crawl):
            await asyncio.sleep(self._server.poll_seconds)

    async def _task_is_running(self, tool: str) -> bool:
        """Return True while a background load or export runs, and raise if it has failed."""
        reply = await self._call(TASK_STATUS) if self._has_tasks else ""
        if _TASK_FAILED.search(reply):
            raise _ToolError(tool, reply)
        return bool(_TASK_RUNNING.search(reply))

    async def _is_ready(self, crawl: str, named: bool = False) -> bool:
        """Return True if the application is idle, and holds this crawl rather than another.

        Some releases do not say which they hold, which will do unless it must be `named`.
        """
        try:
            progress = json_or_none(await self._call(PROGRESS))
        except _ToolError:  # it refuses or stalls while it works
            return False
        if not isinstance(progress, dict):
            raise _ToolError(PROGRESS, "the reply is not a JSON object")
        state = str(progress.get("stateName") or progress.get("status") or "")
        held = [progress[key] for key in _ID_KEYS if key in progress]
        return not _WORKING.search(state) and (crawl in held or not (held or named))

    async def _call(
        self, tool: str, arguments: dict[str, Any] | None = None, timeout: float | None = None
    ) -> str:
        from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

        for attempt in range(self._server.busy_retries + 1):
            await asyncio.sleep(attempt * self._server.poll_seconds)
            try:
                result = await self._client.call_tool(tool, arguments or {}, timeout)
            except (ConnectionClosedError, SessionNotFoundError):
                raise
            except MCPError as error:
                reply = str(error)
            else:
                texts = [block.text for block in result.content if block.type == "text"]
                reply = "\n".join(texts)
                if not result.is_error:
                    return next((text for text in texts if json_or_none(text) is not None), reply)
            if not _BUSY.search(reply):
                break
        raise _ToolError(tool, reply)


def newest_crawl(listing: str, domain: str) -> str:
    """Return the id of the domain's newest crawl. Among equal dates, or none, take the first."""
    crawls = json_or_none(listing)
    if isinstance(crawls, dict):
        crawls = crawls.get("crawls")
    if not isinstance(crawls, list):
        raise _ToolError(LIST, f"the reply is not a list of crawls: {listing}")
    ours = [
        (_date(str(crawl.get("time"))), str(crawl[key]))
        for crawl in crawls
        if isinstance(crawl, dict) and _site(str(crawl.get("url"))) == _site(domain)
        for key in _ID_KEYS
        if crawl.get(key)
    ]
    if not ours:
        raise LiveUnavailable(
            f"Screaming Frog lists no crawl that starts at {domain}. Crawl the site there first."
        )
    return max(ours, key=lambda dated: dated[0])[1]


def _site(url: str) -> str:
    address = normalise(url if "://" in url else f"https://{url}")
    return address.partition("://")[2].removeprefix("www.").rstrip("/")


def _date(text: str) -> datetime:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    for form in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC)
    return datetime.min.replace(tzinfo=UTC)


def _brief(text: str) -> str:
    return printable(" ".join(text.split())[:200])
