"""Where the workspace is, and where everything lies in a project's folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from crawler.cli.scrapyd_env import under_scrapyd
from crawler.errors import BadInput
from crawler.formats.compressed import plain_names
from crawler.wording import did_you_mean

SLUG = re.compile(r"[a-z][a-z0-9-]*")
CONFIG_NAME = "project.config.json"


def find_workspace() -> Path:
    named = os.environ.get("TIERCRAWL_WORKSPACE") or os.environ.get("PSEO_WORKSPACE_ROOT")
    if under_scrapyd() and not Path(named or "").expanduser().is_absolute():
        found = f"is the relative path {named!r}" if named else "is not set"
        raise BadInput(
            f"TIERCRAWL_WORKSPACE {found}, and a Scrapyd job runs in the daemon's own folder. "
            "Restart Scrapyd with it set to the absolute path of the folder that holds projects/."
        )
    if named:
        return Path(named).expanduser().absolute()
    here = Path.cwd()
    return next((path for path in (here, *here.parents) if (path / "scrapy.cfg").exists()), here)


def project_slugs(workspace: Path) -> list[str]:
    return sorted(path.parent.name for path in workspace.glob(f"projects/*/{CONFIG_NAME}"))


def output_file(named: str) -> Path:
    """Return the path of a file that the user wants written, before any work is spent on it.

    Raise BadInput if it cannot be written, or would replace a project's own data.
    """
    path = Path(named).expanduser()
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is not a file. Name one to write.")
    existing = next(parent for parent in path.absolute().parents if parent.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise BadInput(f"No file can be written in {existing}. Name another place for {path.name}.")
    for spelling in (path.absolute(), path.resolve()):  # the inbox may be a link to another disk
        projects = (Folder(root) for root in spelling.parents if (root / CONFIG_NAME).is_file())
        if any(project.holds_as_data(path) for project in projects):
            raise BadInput(f"{path} is part of the project's own data. Name another place.")
    return path


@dataclass(frozen=True)
class Folder:
    root: Path

    @classmethod
    def named(cls, slug: str) -> "Folder":
        if not SLUG.fullmatch(slug):
            tidied = re.sub(r"[^a-z0-9]+", "-", slug.lower()).strip("-")
            known = project_slugs(find_workspace())
            if SLUG.fullmatch(tidied):
                known.append(tidied)
            raise BadInput(
                f"{slug!r} cannot name a project: use lower-case letters, digits and hyphens, "
                f"beginning with a letter.{did_you_mean(slug, known)}"
            )
        return cls(find_workspace() / "projects" / slug)

    @classmethod
    def existing(cls, slug: str) -> "Folder":
        folder = cls.named(slug)
        if not folder.config.exists():
            known = project_slugs(find_workspace())
            raise BadInput(
                f"There is no project {slug!r}: {folder.config} does not exist."
                f"{did_you_mean(slug, known)} To create it, run: "
                f"tiercrawl init {slug} --domain URL --contact EMAIL"
            )
        return folder

    @property
    def slug(self) -> str:
        return self.root.name

    @property
    def config(self) -> Path:
        return self.root / CONFIG_NAME

    @property
    def workbook(self) -> Path:
        return self.root / "master.xlsx"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def sf_exports(self) -> Path:
        return self.root / "sf-exports"

    @property
    def reports(self) -> Path:
        return self.root / "outputs" / "reports"

    @property
    def state(self) -> Path:
        return self.root / "_state"

    @property
    def database(self) -> Path:
        return self.state / "state.sqlite3"

    @property
    def moved_database(self) -> Path:
        return self.state / "state.moved.sqlite3"

    @property
    def state_location(self) -> Path:
        """Return the file that says where the state is kept. It outlives a lost `_state/`."""
        return self.root / ".state-location"

    @property
    def locks(self) -> Path:
        return self.state / "locks"

    @property
    def events(self) -> Path:
        return self.state / "events.jsonl"

    @property
    def backups(self) -> Path:
        return self.state / "backups" / "master"

    @property
    def last_workbook(self) -> Path:
        return self.state / "backups" / "latest-master.xlsx"

    @property
    def annotations(self) -> Path:
        return self.root / "outputs" / "annotations.zst"

    def run_record(self, run_id: str) -> Path:
        return self.state / "workflows" / f"{run_id}.json"

    def run_records(self) -> list[Path]:
        return sorted(self.state.glob("workflows/*.json"))

    def failure_marker(self, source: str, spider: str, code: str) -> Path:
        """Return the file that marks a failure. A full disk may have no room for `_state/`."""
        return self.root / f".{source}@{spider}@{code}.failed"

    def failure_markers(self) -> list[Path]:
        return sorted(self.root.glob(self.failure_marker("*", "*", "*").name))

    def manifest(self, source: str, run_id: str) -> Path:
        return self.inbox / source / "manifests" / f"{run_id}.jsonl"

    def manifests(self) -> list[Path]:
        found = plain_names(self.inbox.glob("*/manifests/*.jsonl*"))
        return [path for path in found if path.suffix == ".jsonl"]

    def data(self, source: str) -> Path:
        return self.root / "data" / source

    def matches(self, name: str) -> Path:
        return self.root / "outputs" / "matches" / f"{name}.json"

    def failures(self, source: str) -> Path:
        return self.root / "outputs" / "failures" / f"{source}.json"

    @property
    def records(self) -> Path:
        return self.root / "outputs" / "records"

    @property
    def parsers(self) -> Path:
        return self.root / "parsers"

    def overrides(self, source: str) -> Path:
        return self.root / "sources" / source / "overrides.json"

    def scenario(self, scenario: str, source: str, date: str) -> Path:
        return self.root / "outputs" / "scenarios" / f"{date}-{source}-{scenario}.jsonl"

    def staging(self, source: str, date: str) -> Path:
        return self.state / "staging" / f"{source}_{date}_{self.slug}.json"

    def holds_as_data(self, path: Path) -> bool:
        """Return True for a file that no run could make again, unlike a report."""
        ours = (self.config, self.workbook, self.inbox, self.state, self.data(""))
        return any(path.resolve().is_relative_to(place.resolve()) for place in ours)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def find(self, named: str) -> Path:
        """Find a file that the user named: in the current folder, the project or the workspace."""
        path = Path(named).expanduser()
        places = (path, self.root / path, self.root.parent.parent / path)
        return next((place for place in places if place.exists()), path)
