"""Python's cycle collector, set for a process that imports much and then churns."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# At the default of 700 it runs several times a page, and through every module as each loads.
_ALLOCATIONS_BETWEEN_RUNS = 50_000


def collect_less_often() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_RUNS, 2, 2)


def exempt_what_is_loaded() -> None:
    """Also at exit, where a last pass over every module would only delay the prompt."""
    gc.freeze()


@contextmanager
def loading() -> Iterator[None]:
    """Imports leave next to no garbage, so looking for it is wasted."""
    gc.disable()
    try:
        yield
    finally:
        exempt_what_is_loaded()
        gc.enable()
