import argparse
from importlib.util import find_spec

from scrapy.utils.conf import arglist_to_dict

from crawler.cli.command import PlainCommand
from crawler.errors import BadInput, Exit
from crawler.installation import how_to_install


class Command(PlainCommand):
    """Serve the workspace to an agent, as an MCP server on standard input and output.

    An MCP client starts it. It needs the extra `mcp`. Settings given with -s apply to whatever
    its tools fetch.

    Examples:
      tiercrawl mcp
      tiercrawl mcp -s TIERCRAWL_MAX_TIER=get
    """

    usage = "[options]"

    def perform(self, opts: argparse.Namespace) -> Exit:
        if find_spec("mcp") is None:
            raise BadInput(f"This needs the MCP SDK. {how_to_install('mcp')}")
        from crawler.mcp_server.server import build

        build(arglist_to_dict(opts.set)).run("stdio")
        return Exit.OK
