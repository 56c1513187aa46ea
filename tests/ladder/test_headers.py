from tests.support.probe import PAGE, crawl

LINES = {
    "/curly": "\u2018x-frame-options\u2019: DENY\r\n more",
    "/spaced": "X Frame: DENY\r\nX-Shelf : 7",
    "/no-colon": "Warning from a plugin",
    "/long": "Content-Security-Policy: " + "a" * 70_000,
}


def test_headers_that_a_browser_accepts_are_accepted_also_on_robots_txt(serve):
    def answer(visit):
        line = LINES.get(visit.target, LINES["/curly"])
        head = f"HTTP/1.1 200 OK\r\n{line}\r\nContent-Length: {len(PAGE)}\r\nConnection: close"
        visit.connection.sendall(f"{head}\r\n\r\n{PAGE}".encode())

    site = serve({"*": answer, "/robots.txt": answer})
    urls = [site.url(path) for path in LINES]
    results = crawl(urls, {"ROBOTSTXT_OBEY": True, "TIERCRAWL_MAX_TIER": "get"}).results
    assert [results[url].outcome for url in urls] == ["get=ok"] * len(urls)
