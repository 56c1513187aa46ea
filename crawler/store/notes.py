"""A run's working state, which it needs again when it is resumed or approved."""

from typing import Any, NotRequired, TypedDict

from msgspec import Struct, field

UNNAMED_FEED = "unnamed"  # what version 0.2 read, whose place the next feed takes


class SavedExport(TypedDict):
    """A Screaming Frog export in the inbox. Manifests hold it too, so its keys never change."""

    part: str  # relative to the project's folder
    kind: str  # for provenance events
    made_at: str
    saved_at: str
    folder: NotRequired[str]  # where the user put it


class WrittenSnapshot(Struct):
    at: str
    count: int
    events: dict[str, int]


class RunNotes(Struct, omit_defaults=True):
    """Stored as JSON in the run's row. Unknown keys are ignored when it is read."""

    # The run's progress.
    events_from: int = 0  # the size of the event log when the run began
    starts: int = field(default=1, name="sittings")  # how often it was started or resumed
    version: str | None = None  # of the tiercrawl that last started or resumed it
    start_id: str | None = None  # by which a program knows the run that it started or resumed
    gate: bool = False  # as `Project.is_gate`: no later command resumes it
    seeded_phases: list[str] = field(default_factory=list, name="seeded")
    feed_sizes: dict[str, int] = {}  # of the item feeds, before the run appended to them
    sealing: tuple[str, str, list[int]] | None = None  # the part, tier and tasks being written
    asked_to_wait: list[str] = []  # the URLs whose Retry-After paused it
    last_failure: dict[str, Any] | None = field(default=None, name="setback")  # kept on resuming
    refused: bool = False  # a guard refused its records or its snapshot
    disallowed: bool = False  # robots.txt halted it, and an open incident says so
    closed: bool = False  # its working rows are deleted

    # For the summary and the run report.
    regressions: list[str] = []  # the lines that lead the summary
    results: dict[str, str] = {}  # further lines, by name
    preview: list[str] = []  # what approval would change
    tables: dict[str, dict[str, int]] = {}  # by title
    fill: dict[str, tuple[int, int]] = {}  # by field: records with a value, and records

    # Audits.
    intermittent: dict[str, int] | None = None  # None until its second answers are weighed
    incomplete: str | None = None  # which pages it missed, if too many; None until it is judged
    unexplained: bool = False  # it is incomplete even without the pages that an incident tells of
    record_counts: dict[str, int] | None = None  # None until its records are published
    collapse: str = ""  # which records fell by more than half since the last good run
    dfs_sending: dict[str, Any] | None = None  # a paid call that may be on its way
    export: SavedExport | None = None
    export_was_empty: bool = field(default=False, name="export/nothing_found")
    product_feed: dict[str, Any] | None = None  # its name, count and unlinked items' verdicts

    # Snapshots.
    out_of_time: bool = False
    snapshot_since: str | None = None
    snapshot_written: WrittenSnapshot | None = None

    @property
    def feed_name(self) -> str | None:
        return self.product_feed.get("name", UNNAMED_FEED) if self.product_feed else None
