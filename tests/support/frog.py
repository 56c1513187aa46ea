"""A stand-in for Screaming Frog: an MCP server built with the official SDK, on loopback."""

import asyncio
import json
import socket
import threading
from collections import defaultdict

import uvicorn
from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent

from tests.support.cli import until

BUSY = "Tool error: IllegalStateException: Tool cannot be called currently."


def _text(value, error=False):
    text = value if isinstance(value, str) else json.dumps(value)
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=error)


class Frog:
    """Holds one crawl at a time, and exports whichever it holds, as the application does."""

    def __init__(self, folder):
        self.folder = folder
        self.crawls = []
        self.rows = {"earlier": [{"Address": "https://earlier.example/"}]}
        self.held = "earlier"
        self.calls = []
        self.errors = defaultdict(list)  # by tool: what its next calls are refused with
        self.silent = set()  # tools that never answer
        self.load_polls = 0  # questions about progress before a load takes effect
        self.load_error = None  # said by a load that goes on all the same
        self.export_polls = 0  # questions about progress before an export is whole
        self.task_status = "SUCCEEDED"
        self._pending = []
        self.server = MCPServer("frog", log_level=None)
        for name in dir(self):
            if name.startswith("sf_"):
                self.server.add_tool(getattr(self, name))
        folder.mkdir(exist_ok=True)

    def add(self, crawl_id, url, rows, time="Mar 9, 2026"):
        self.crawls.append({"instanceDirName": crawl_id, "url": url, "time": time})
        self.rows[crawl_id] = rows

    def settings(self, **changes):
        """The `sf` block of a project that uses this server."""
        ours = {"url": self.url, "allowed_directory": str(self.folder), "poll_seconds": 0.01}
        return {"mcp": ours | {"max_wait_seconds": 30} | changes}

    async def _answer(self, tool, work):
        self.calls.append(tool)
        if self.errors[tool]:
            return _text(self.errors[tool].pop(0), error=True)
        result = work()
        if tool in self.silent:
            await asyncio.sleep(60)
        return result

    def _after(self, polls, state, finish):
        if polls:
            self._pending = [(state, None)] * (polls - 1) + [(state, finish)]
        else:
            finish()

    async def sf_list_crawls(self, limit: int = 10):
        return await self._answer("sf_list_crawls", lambda: _text(self.crawls[:limit]))

    async def sf_load_crawl(self, crawl_id: str):
        def load():
            self._after(self.load_polls, "Idle", lambda: setattr(self, "held", crawl_id))
            return _text(self.load_error or "Loading", error=bool(self.load_error))

        return await self._answer("sf_load_crawl", load)

    async def sf_crawl_progress(self):
        def progress():
            state, finish = self._pending.pop(0) if self._pending else ("Idle", None)
            reply = _text({"databaseId": self.held, "stateName": f"Spider{state}State"})
            if finish:
                finish()
            return reply

        return await self._answer("sf_crawl_progress", progress)

    async def sf_task_status(self):
        return await self._answer("sf_task_status", lambda: _text({"status": self.task_status}))

    async def sf_export_seo_element_urls(
        self, seo_element_name: str, filter_name: str, file_path: str
    ):
        def export():
            if (seo_element_name, filter_name) != ("Structured Data", "All") or "/" in file_path:
                return _text("Tool error: no such element, filter or path", error=True)
            file = self.folder / file_path
            lines = "".join(json.dumps(row) + "\n" for row in self.rows[self.held])
            file.touch()
            self._after(self.export_polls, "Active", lambda: file.write_text(lines))
            return _text({"format": "NDJSON", "path": str(file)})

        return await self._answer("sf_export_seo_element_urls", export)

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        app = self.server.streamable_http_app()
        self._http = uvicorn.Server(
            uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
        )
        self._thread = threading.Thread(target=self._http.run, args=([listener],), daemon=True)
        self._thread.start()
        until(lambda: self._http.started)
        return self

    def __exit__(self, *_):
        self._http.should_exit = True
        self._thread.join(10)
