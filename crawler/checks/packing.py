"""A page's audit as compact bytes, for storage."""

from functools import lru_cache

import orjson
import zstandard

from crawler.checks.model import Commerce, Finding, PageAudit, Severity, Status, Verdict

_compress = zstandard.ZstdCompressor(level=1).compress
_decompress = zstandard.ZstdDecompressor().decompress


def pack(audit: PageAudit) -> bytes:
    return _compress(orjson.dumps(audit, default=tuple))


@lru_cache(maxsize=512)  # pages of one template often have the same audit
def unpack(packed: bytes) -> PageAudit:
    data = orjson.loads(_decompress(packed))
    return PageAudit(
        types=tuple(data["types"]),
        verdicts=tuple(Verdict(name, Status(s), work) for name, s, work in data["verdicts"]),
        findings=tuple(Finding(code, Severity(s), *rest) for code, s, *rest in data["findings"]),
        features=tuple((name, eligible) for name, eligible in data["features"]),
        commerce=Commerce(data["commerce"]),
        rules=data["rules"],
    )
