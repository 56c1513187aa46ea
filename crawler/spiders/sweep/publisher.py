"""Publishing a roster's snapshot, with its photos."""

from collections.abc import Iterator
from dataclasses import replace

from crawler.records.snapshots import Observation
from crawler.run.mirroring.publisher import SnapshotPublisher
from crawler.run.run import Run
from crawler.spiders.sweep.listing import query_counts
from crawler.spiders.sweep.photos import Photos


class SweepPublisher(SnapshotPublisher):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.sweep = self.config.sweeps[self.source]
        self.photos = Photos(run, self.sweep, self.snapshot)

    def complete(self) -> bool:
        return not query_counts(self.run.frontier)[0]

    def observed(self) -> Iterator[Observation]:
        """A new id of which nothing could be read waits, and is not published as a blank."""
        known = {entry.id for entry in self.snapshot.entries()}
        fresh, folder = self.photos.fresh(), self.photos.folder
        for seen in self.run.observations:
            if not (seen.fields or seen.whole or seen.id in known):
                continue
            if self.sweep.photo:
                held = seen.id in fresh or folder.has(seen.id)
                photo = folder.reference(seen.id) if held else None
                seen = replace(seen, fields=seen.fields | {"photo": photo})
            yield seen

    def before_snapshot(self) -> None:
        self.photos.write()

    def after_snapshot(self) -> None:
        if self.sweep.photo:
            self.photos.tidy()
