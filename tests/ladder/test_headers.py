from tests.support.probe import PAGE, crawl

OK = "HTTP/1.1 200 OK\r\n"
HEADS = {
    "/curly": OK + "\u2018x-frame-options\u2019: DENY\r\n more",
    "/spaced": OK + "X Frame: DENY\r\nX-Shelf : 7",
    "/no-colon": OK + "Warning from a plugin",
    "/long": OK + "Content-Security-Policy: " + "a" * 70_000,
    "/indented": OK + " X-Shelf: 7",
    "/no-length": OK + "Content-Length: -1",
    "/identity": OK + "Transfer-Encoding: identity",
    "/blank-line": "\r\nHTTP/1.1  200  OK",
    "/no-minor": "HTTP/2 200",
}


def test_headers_that_a_browser_accepts_are_accepted_also_on_robots_txt(serve):
    def answer(visit):
        head = HEADS.get(visit.target, HEADS["/curly"])
        visit.connection.sendall(f"{head}\r\nConnection: close\r\n\r\n{PAGE}".encode())

    site = serve({"*": answer, "/robots.txt": answer})
    urls = [site.url(path) for path in HEADS]
    results = crawl(urls, {"ROBOTSTXT_OBEY": True, "TIERCRAWL_MAX_TIER": "get"}).results
    assert [results[url].outcome for url in urls] == ["get=ok"] * len(urls)
