"""Expected failures. Each is shown as one plain message: what happened, where, what to do."""

import errno
import logging
from collections.abc import Iterator
from enum import IntEnum
from importlib.util import find_spec
from pathlib import Path

logger = logging.getLogger(__name__)

# The wheel's top-level packages, whose names a user's own modules may also have.
PACKAGES = ("crawler", "pipelines", "schemas", "templates")


class Exit(IntEnum):
    OK = 0
    FAULT = 1
    BAD_INPUT = 2
    HALTED = 3
    FINDINGS = 4
    LOCKED = 5
    INTERRUPTED = 130


class TiercrawlError(Exception):
    """A failure that needs no traceback. `code` names it in the run record."""

    exit_code = Exit.FAULT
    code = "fault"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class Fault(TiercrawlError):
    """A failure of tiercrawl or of the machine."""


class BadInput(TiercrawlError):
    """An argument, the configuration or an input file is wrong."""

    exit_code = Exit.BAD_INPUT
    code = "bad_input"


class Halt(TiercrawlError):
    """A stop rule forbids publishing."""

    exit_code = Exit.HALTED
    code = "halted"


class Refusal(Halt):
    """A guard forbids replacing a snapshot or records. `on_refusal` decides the exit code."""

    code = "refused"


class Pause(Halt):
    """The site is unavailable. Nothing is published, and the same command resumes the run."""

    code = "site_unavailable"


class Locked(TiercrawlError):
    """Another run of the same source holds the lock."""

    exit_code = Exit.LOCKED
    code = "locked"


def plain(error: Exception) -> TiercrawlError:
    """Convert any exception to a TiercrawlError, logging the traceback only for a bug."""
    if isinstance(error, TiercrawlError):
        return error
    if isinstance(error, OSError) and error.errno:
        ours = str(error.filename).endswith(".partial")
        path = error.filename2 if ours and error.filename2 else error.filename
        where = f": {path}" if path else ""
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some disk space" if full else "Check that path and its permissions"
        if is_held(error):
            remedy = "If it is open in a program, such as Excel, close it. Or check its permissions"
        return Fault(
            f"{str(error.strerror).rstrip('.')}{where}. {remedy}, then run the same command again.",
            code="disk_full" if full else "file_error",
        )
    if clash := name_clash():
        return BadInput(clash)
    logger.error("Unexpected failure", exc_info=error)
    return Fault(f"tiercrawl failed with {error!r}. This is a bug; please report it.", code="bug")


def is_held(error: OSError) -> bool:
    """Return True if Windows refused a file, as it does while another program has it open."""
    return isinstance(error, PermissionError) and hasattr(error, "winerror")


def causes(error: BaseException) -> Iterator[BaseException]:
    """Yield the error and its causes, which Twisted lists in `reasons` and others chain."""
    yield error
    for failure in getattr(error, "reasons", ()):
        yield from causes(failure.value)
    if earlier := error.__cause__ or error.__context__:
        yield from causes(earlier)


def name_clash() -> str | None:
    """Return a message naming the user's module that Python imports in place of one of ours."""
    root = Path(__file__).parents[1]
    for name in PACKAGES:
        spec = find_spec(name)
        if spec and Path(spec.origin or "").parent != root / name:  # an egg's origin ends in .pyc
            theirs = spec.origin or next(iter(spec.submodule_search_locations or [name]))
            return (
                f"Your {theirs} clashes with tiercrawl's package `{name}`: Python imports it in "
                "place of ours. Rename yours, or move it into a package of your own."
            )
    return None
