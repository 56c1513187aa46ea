import asyncio
import sys
from asyncio.subprocess import PIPE

import pytest

from crawler.compat.subprocesses import threaded_subprocess

ECHO = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.exit(3)"


class WindowsLoop(asyncio.SelectorEventLoop):
    _make_subprocess_transport = asyncio.BaseEventLoop._make_subprocess_transport


def test_only_the_named_command_starts_on_a_loop_without_subprocesses():
    sent, ids = bytes(range(256)) * 8192, []  # more than a pipe holds

    def start(script):
        return asyncio.create_subprocess_exec(sys.executable, "-c", script, stdin=PIPE, stdout=PIPE)

    async def converse():
        async with threaded_subprocess(ECHO, ids.append):
            process = await start(ECHO)
            with pytest.raises(NotImplementedError):
                await start("pass")
        with pytest.raises(NotImplementedError):
            await start(ECHO)
        assert await process.communicate(sent) == (sent, None)
        assert (ids, process.returncode) == ([process.pid], 3)

    with asyncio.Runner(loop_factory=WindowsLoop) as runner:
        runner.run(converse())
