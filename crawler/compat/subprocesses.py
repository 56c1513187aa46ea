"""Starting a subprocess from an event loop that may have none, as Scrapy's on Windows.

Threads serve its pipes, on every system alike. All else stays on the loop.
"""

import asyncio
import subprocess
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

_one_at_a_time = asyncio.Lock()


@asynccontextmanager
async def threaded_subprocess(argument: str, started: Callable[[int], None]) -> AsyncIterator[None]:
    """Have the loop start a command that has `argument` with threads, and tell `started` its id."""
    loop: Any = asyncio.get_running_loop()

    async def subprocess_exec(factory: Callable[[], Any], *command: str, **options: Any) -> Any:
        if argument not in command:
            return await original(factory, *command, **options)
        protocol = factory()
        transport = _Transport(protocol, command, options)
        started(transport.get_pid())
        return transport, protocol

    async with _one_at_a_time:
        original, loop.subprocess_exec = loop.subprocess_exec, subprocess_exec
        try:
            yield
        finally:
            loop.subprocess_exec = original


class _Transport(asyncio.SubprocessTransport, asyncio.Transport):
    """The transport of a process, and of its standard input and output."""

    def __init__(
        self, protocol: asyncio.SubprocessProtocol, command: Sequence[str], options: dict[str, Any]
    ) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self._protocol = protocol
        self._process = subprocess.Popen(command, **options)
        self._unwritten: SimpleQueue[bytes | None] = SimpleQueue()
        self._closing = False
        self._exited = asyncio.Event()
        protocol.connection_made(self)
        Thread(target=self._feed, args=[self._process.stdin], daemon=True).start()
        Thread(target=self._drain, args=[self._process.stdout], daemon=True).start()

    def get_pid(self) -> int:
        return self._process.pid

    def get_returncode(self) -> int | None:
        return self._process.returncode

    def get_pipe_transport(self, fd: int) -> asyncio.BaseTransport | None:
        return self if fd in (0, 1) else None

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._unwritten.put(bytes(data))

    def close(self) -> None:
        self._closing = True
        self._unwritten.put(None)

    def is_closing(self) -> bool:
        return self._closing

    async def _wait(self) -> int | None:
        """Wait for the process to exit. `asyncio.subprocess.Process.wait` calls this."""
        await self._exited.wait()
        return self.get_returncode()

    def _feed(self, pipe: Any) -> None:
        with suppress(OSError), pipe:  # the process has died, which `_drain` reports
            for data in iter(self._unwritten.get, None):
                pipe.write(data)
                pipe.flush()

    def _drain(self, pipe: Any) -> None:
        tell = self._loop.call_soon_threadsafe
        with suppress(RuntimeError), pipe:  # the loop has closed
            while data := pipe.read1():
                tell(self._protocol.pipe_data_received, 1, data)
            tell(self._protocol.pipe_connection_lost, 1, None)
            self._process.wait()
            tell(self._exited.set)
        self.close()
