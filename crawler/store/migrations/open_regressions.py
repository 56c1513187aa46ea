"""Reading `outputs/open-regressions.zst` as version 0.2 wrote it."""

from base64 import b64decode

import msgspec
import orjson

from crawler.store.migrations.v2_audits import split
from crawler.store.migrations.v2_pages import Audit, Row, State, respelled


def upgraded(packed: bytes) -> bytes:
    """Return the file's content in today's form. Raises ValueError if it is damaged."""
    if not packed.startswith(b"["):
        return packed
    try:
        pages = [{"states": _states(page)} for page in orjson.loads(packed)]
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"It is no list of pages: {error!r}") from error
    return msgspec.msgpack.encode({"pages": pages})


def _states(page: Row) -> list[Row]:
    """Return observations that open the page's regressions again, oldest first."""
    row = page | {name: respelled(page[name]) for name in ("url", "note")}
    row |= {"standing": page["status"], "baseline": b64decode(page["baseline"]), "links": None}
    now = State.read(row, Audit.read(*split(b64decode(page["audit"]))))
    states = [now.last_good(), now]
    if now.stale and now.good_markup:
        states.insert(1, now.before_hiding())
    return [state.observation() for state in states]
