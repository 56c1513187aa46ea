"""Tuning of Python's garbage collector, for many imports followed by many allocations."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# At the default of 700 it runs several times a page, and through every module as each loads.
_ALLOCATIONS_BETWEEN_RUNS = 50_000


def collect_less_often() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_RUNS, 2, 2)


def freeze_loaded_objects() -> None:
    """Exclude all existing objects from later collections, including the slow one at exit."""
    gc.freeze()


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause garbage collection during imports, which leave almost no garbage."""
    gc.disable()
    try:
        yield
    finally:
        freeze_loaded_objects()
        gc.enable()
