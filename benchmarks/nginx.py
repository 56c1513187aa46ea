"""nginx on loopback, serving a generated site."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_CONFIG = """
user root; daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{ worker_connections 1024; }}
http {{
  log_format mode '$http_sec_fetch_mode $uri';
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  default_type text/html; charset utf-8; sendfile on; keepalive_requests 100000;
  types {{ text/plain txt; application/xml xml; }}
  server {{
    listen 127.0.0.1:{port}; root site;
    location ~ \\.(txt|xml|ico)$ {{ }}
    location / {{ {rules} }}
  }}
}}
"""
INTERSTITIAL = """
if ($cookie_cleared != 1) { return 403 '<!doctype html><title>Just a moment...</title>
<p>Checking your browser before accessing the site.</p><script>
if (!/tiercrawl|Headless/.test(navigator.userAgent)) {
  document.cookie = "cleared=1; path=/"; setTimeout(() => location.reload(), 200) }</script>'; }
access_log access.log mode;
"""
EVERY_PATH_A_PAGE = """
if (!-e $request_filename) { return 200 '<!doctype html><title>Stool $uri</title>
<h1>Stool $uri</h1><p>Turned from birch and oiled by hand.</p><a href="/">Shop</a>'; }
"""


@contextmanager
def serving(
    folder: Path, generate: Callable[[Path, str, int], None], pages: int, rules: str = ""
) -> Iterator[str]:
    """Yields the origin. `rules` are further directives for the pages."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if program is None:
        raise SystemExit("The benchmark needs nginx. On Debian: sudo apt-get install nginx-light")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    origin = f"http://127.0.0.1:{port}"
    generate(folder / "site", origin, pages)
    os.sync()  # or the first tool would wait for the site to reach the disk
    (folder / "nginx.conf").write_text(_CONFIG.format(port=port, rules=rules))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as server:
        try:
            _await_listener(port)
            yield origin
        finally:
            server.terminate()
            shutil.rmtree(folder / "site")


def _await_listener(port: int) -> None:
    for _ in range(100):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise SystemExit("nginx did not start.")
