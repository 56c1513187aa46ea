"""Joining another process's run, with the project's folder or with only its database."""

import logging
import os
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace

import msgspec

from crawler import __version__
from crawler.config.arguments import Scope, interpret
from crawler.config.model import Config, DataForSeo, Notify, ScreamingFrog, SearchConsole
from crawler.config.parsers import SOURCES
from crawler.config.project import PROXY_VARIABLE, Project, load_project
from crawler.errors import BadInput
from crawler.formats import envelope
from crawler.formats.files import write_atomically
from crawler.formats.folder import Folder
from crawler.ladder.politeness.addresses import origin_of
from crawler.processes import descends_from
from crawler.run.auditing.extracts import Extracts
from crawler.run.auth import PASSWORD_VARIABLE, USER_VARIABLE
from crawler.run.project_state import dialect_of, scratch_folder
from crawler.run.run import Run
from crawler.run.start import killed_runs
from crawler.store.database import Database
from crawler.store.dialects import URL_VARIABLE, Postgres
from crawler.store.runs import RunState, RunStatus
from crawler.store.state import Store

logger = logging.getLogger(__name__)

WAIT_FOR_A_LEADER_SECONDS = 30
PARENT = "TIERCRAWL_PARENT"  # in the environment of a worker that we started: who to end with
_PARTS = "inbox_parts"  # their names, for remote workers


@dataclass(frozen=True)
class Inputs:
    """What a remote worker, which lacks the project's folder, needs of it. None of it is secret."""

    run_id: str
    config: Config
    files: dict[str, bytes]  # parsers and lookup maps, by their paths in the folder
    named_origins: list[str]
    variables: list[str]  # the names of those that change how the leader fetches


@dataclass(frozen=True)
class Joined:
    state: RunState
    project: Project
    inputs: Inputs | None = None  # for a remote worker

    def open(self, store: Store) -> Run:
        logger.info("Joining run %s, which %s leads.", self.state.run_id, self.state.holder)
        run = Run(self.project, store, self.state)
        run.following = True
        if self.inputs:
            logger.info("This worker lacks the leader's folder, so it cannot take over.")
            run.remote_inbox = frozenset(part for part, _ in run.mapping(_PARTS, bool).items())
        return run


def share_inputs(run: Run, named_urls: Iterable[str]) -> None:
    """Store what remote workers need, if the database is PostgreSQL.

    Call it after the run's record is written, since a worker knows the leader's folder by that.
    """
    if not isinstance(run.store.database.dialect, Postgres):
        return
    folder, config = run.folder, run.project.config
    parsers = [folder.parsers / f"{c.parser}.py" for c in config.concepts.values() if c.parser]
    files = [path for path in (*parsers, *map(folder.overrides, SOURCES)) if path.is_file()]
    implicit = (USER_VARIABLE, PASSWORD_VARIABLE) if config.auth is None else ()
    variables = [name for name in implicit if os.environ.get(name)]
    if config.ladder.proxy and config.ladder.proxy == os.environ.get(PROXY_VARIABLE):
        config = _with_proxy(config, None)
        variables.append(PROXY_VARIABLE)
    # The list is in the frontier. No worker reads the rest, whose addresses may hold tokens.
    config = replace(config, urls=(), sweeps={}, feeds={}, matches={}, schedules=())
    config = replace(config, search_console=SearchConsole())
    inputs = Inputs(
        run.id,
        replace(config, notify=Notify(), sf=ScreamingFrog(), dataforseo=DataForSeo()),
        {folder.relative(path): path.read_bytes() for path in files},
        sorted(map(str, {*filter(None, map(origin_of, named_urls))})),
        variables,
    )
    parts = map(folder.relative, envelope.parts(folder))
    run.mapping(_PARTS, bool).replace(dict.fromkeys(parts, True))
    run.store.key_value.set(f"inputs/{run.state.source}", msgspec.json.encode(inputs).decode())


def join(slug: str, source: str, scope: Scope, *, fetches: bool) -> Joined:
    """Find the source's run in progress, waiting a little in case it has only just started.

    A run that fetches nothing only reads the inbox, so it has no use for a remote worker.
    """
    folder, url = Folder.named(slug), fetches and os.environ.get(URL_VARIABLE)
    dialect = Postgres(url, slug) if url else dialect_of(_local_project(slug, fetches))
    deadline = time.monotonic() + WAIT_FOR_A_LEADER_SECONDS
    # An upgrade would pull the tables from under a leader of the earlier version.
    with closing(Database(dialect, upgrade=False)) as database:
        store = Store(database, slug)
        while time.monotonic() < deadline and not parent_is_gone():
            state = store.runs.latest(source)
            if state and state.status is RunStatus.RUNNING:
                require_same_version(state)
                shared = store.key_value.get(f"inputs/{source}") if url else None
                # A copy of the project, such as a checkout, lacks the record.
                if not url or folder.run_record(state.run_id).exists():
                    return Joined(state, load_project(slug, state.arguments, scope))
                if shared and not killed_runs(store, [state]):
                    inputs = msgspec.json.decode(shared, type=Inputs)
                    if inputs.run_id == state.run_id:
                        return Joined(state, _remote_project(state, inputs, scope), inputs)
            time.sleep(0.2)
    raise BadInput(
        f"No run of {source!r} for the project {slug!r} is in progress in {database.name}, so "
        "there is none to join. Start one without join=true."
    )


def require_same_version(state: RunState) -> None:
    if (theirs := state.notes.version) != __version__:
        version = f"version {theirs}" if theirs else "an earlier version"
        raise BadInput(
            f"Run {state.run_id} is led by {version} of tiercrawl, and this worker has "
            f"{__version__}. Give the leader and every worker the same version."
        )


def parent_is_gone() -> bool:
    return PARENT in os.environ and not descends_from(int(os.environ[PARENT]))


def _local_project(slug: str, fetches: bool) -> Project:
    if not (config := Folder.named(slug).config).exists():
        remedy = f"Set {URL_VARIABLE} to the leader's database, or use" if fetches else "Use"
        raise BadInput(f"{config} does not exist. {remedy} the leader's workspace.")
    return load_project(slug)


def _remote_project(state: RunState, inputs: Inputs, scope: Scope) -> Project:
    if missing := [name for name in inputs.variables if not os.environ.get(name)]:
        raise BadInput(
            f"Run {state.run_id} fetches with {' and '.join(missing)}, which the database never "
            "holds. Set the same in this worker's environment."
        )
    folder, config = scratch_folder(state.project), inputs.config
    for name, content in inputs.files.items():
        write_atomically(folder.root / name, content)
    if (proxy := os.environ.get(PROXY_VARIABLE)) and "proxy" not in state.arguments:
        config = _with_proxy(config, proxy)
    project = Project(folder, config, interpret(state.arguments, scope)[1], state.arguments)
    Extracts(project).fingerprint()  # a parser may import what this machine lacks
    return project


def _with_proxy(config: Config, proxy: str | None) -> Config:
    return replace(config, ladder=replace(config.ladder, proxy=proxy))
