"""The corpus's WordPress shop on loopback, in any of its states."""

import gzip
import json
from io import BytesIO

import pytest
from PIL import Image

from crawler.demo.server import NOT_FOUND, Reply
from tests.support.inputs import CORPUS

FOLDER = CORPUS / "wordpress"
needs_wordpress = pytest.mark.skipif(not FOLDER.exists(), reason="the corpus is absent")


def load(state):
    return json.loads(gzip.decompress((FOLDER / f"{state}.json.gz").read_bytes()))


def deploy(site, state, production=None):
    """`production` is the origin that the staging copy names. It is never contacted."""
    saved = load(state)
    origins = {saved["origin"]: site.origin}
    if production:
        origins[load("before")["origin"]] = production

    def rehosted(text):
        for old, new in origins.items():
            text = text.replace(old, new).replace(old.replace("/", "\\/"), new.replace("/", "\\/"))
        return text

    replies = {}
    for target, route in saved["routes"].items():
        headers = {name.title(): rehosted(value) for name, value in route["headers"].items()}
        content_type = headers.pop("Content-Type", "text/html")
        replies[target] = Reply(
            rehosted(route["body"]),
            status=route["status"],
            headers=headers,
            content_type=content_type,
        )
    site.routes.clear()
    site.routes["*"] = lambda visit: replies.get(visit.target) or _upload(visit.path)


def _upload(path):
    """The corpus holds no images, and says that all but one exist."""
    if not path.startswith("/wp-content/uploads/") or path.endswith("/gone.jpg"):
        return NOT_FOUND
    Image.new("L", (800, 800)).save(file := BytesIO(), "JPEG")
    return Reply(file.getvalue(), content_type="image/jpeg")
