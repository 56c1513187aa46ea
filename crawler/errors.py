"""Expected failures. Each is shown as one plain message: what happened, where, what to do."""

from enum import IntEnum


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
    """Something of ours or of the machine broke."""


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
    """The site is away. Nothing is published, and the same command resumes the run."""

    code = "site_unavailable"


class Locked(TiercrawlError):
    """Another run of the same source holds the lock."""

    exit_code = Exit.LOCKED
    code = "locked"
