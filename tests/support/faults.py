"""Faults that no site or file can cause, for a test command to plant in itself (`prepare=`)."""


def misshape_staging_rows():
    from crawler.formats import staging

    build = staging.staging_row
    staging.staging_row = lambda *values: build(*values) | {"status": "fine"}


def browsers_will_not_close():
    from crawler.ladder.browsers.pool import Browsers

    async def close(self):
        return False

    Browsers.close = close


def loop_starts_no_subprocess():
    """As on Windows, where Scrapy runs on the selector loop."""
    import asyncio

    unable = asyncio.BaseEventLoop._make_subprocess_transport
    asyncio.SelectorEventLoop._make_subprocess_transport = unable


def no_browser_is_installed():
    from crawler.ladder.browsers import install

    install.usual_places = install._downloaded = lambda *_: ()
