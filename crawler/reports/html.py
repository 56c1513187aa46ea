"""The HTML report: one file, whose script draws the lists and views from embedded data."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from crawler.errors import BadInput
from crawler.reports.html_data import embedded
from crawler.reports.labels import STANDINGS, eligibility, ignored
from crawler.reports.overview import overview
from crawler.reports.summary import AuditSummary
from crawler.reports.templating import render_to, template_text
from crawler.reports.trend import trend
from crawler.reports.view import AuditView

LOGO_BYTES = 1_000_000
_PICTURES = {f".{name}": name for name in ("png", "jpeg", "gif", "webp")}
_PICTURES |= {".svg": "svg+xml", ".jpg": "jpeg"}
_SCRIPTS = ("data", "parts", "views", "routes")


def write_html(path: Path, view: AuditView, summary: AuditSummary, workbook: str) -> None:
    style = template_text("reports/audit.css")
    script = "".join(template_text(f"reports/{name}.js") for name in _SCRIPTS)
    sources = f"img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    render_to(
        path,
        "reports/audit.html.j2",
        view=view,
        summary=summary,
        said=overview(view, summary),
        trend=trend(view, summary),
        labels=STANDINGS,
        features=eligibility(summary),
        ignored=ignored(view),
        workbook=workbook,
        policy=f"default-src 'none'; {sources}",
        style=style,
        script=script,
        data=embedded(view, summary, workbook),
    )


def read_logo(path: Path) -> str:
    """As a `data:` URL."""
    if not (kind := _PICTURES.get(path.suffix.lower())):
        raise BadInput(f"{path.name} is not a PNG, JPEG, GIF, WebP or SVG file.")
    if not path.is_file():
        raise BadInput(f"there is no file {path.name} at that path.")
    if path.stat().st_size > LOGO_BYTES:
        raise BadInput(f"{path.name} is larger than {LOGO_BYTES:,} bytes.")
    return f"data:image/{kind};base64,{b64encode(path.read_bytes()).decode()}"


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
