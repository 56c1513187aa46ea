import errno
import os
import random
import shutil
import subprocess

import pytest
import zstandard

from crawler.errors import Fault
from crawler.formats import compressed
from crawler.formats.compressed import RangeReader, compress, open_stored, stored_forms

CONTENT = random.Random(0).randbytes(200_000) * 5


@pytest.fixture
def part(tmp_path):
    (path := tmp_path / "part.json").write_bytes(CONTENT)
    return path


def no_room(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_compressed_file_keeps_its_content_its_mode_and_its_age(part):
    part.chmod(0o600)
    os.utime(part, (1e9, 1e9))
    mode = part.stat().st_mode
    compress(part)
    (stored,) = part.parent.iterdir()
    assert stored.name == "part.json.zst"
    assert (stored.stat().st_mode, stored.stat().st_mtime) == (mode, 1e9)
    assert stored.stat().st_size < len(CONTENT) / 4
    with open_stored(part) as file:
        assert file.read() == CONTENT


@pytest.mark.skipif(not shutil.which("zstd"), reason="zstd is not installed")
def test_zstd_opens_a_file_that_is_larger_than_the_window(part):
    os.truncate(part, 140 * 2**20)
    compress(part)
    subprocess.run(["zstd", "-tq", f"{part}.zst"], check=True)


def test_the_plain_file_that_a_kill_left_goes(part):
    compress(part)
    part.write_bytes(CONTENT)
    compress(part)
    assert [path.name for path in stored_forms(part)] == ["part.json.zst"]


@pytest.mark.parametrize(
    "other", [b"junk", zstandard.compress(b"x"), zstandard.compress(CONTENT)[:-9]], ids=len
)
def test_two_forms_that_differ_both_stay(part, other):
    part.with_name("part.json.zst").write_bytes(other)
    with pytest.raises(Fault, match="differs"):
        compress(part)
    assert [path.read_bytes() for path in stored_forms(part)] == [CONTENT, other]


def test_a_full_disk_leaves_the_plain_file_alone(part, monkeypatch):
    monkeypatch.setattr(os, "fsync", no_room)
    with pytest.raises(OSError, match="No space"):
        compress(part)
    assert [path.read_bytes() for path in part.parent.iterdir()] == [CONTENT]


@pytest.mark.parametrize("room", [True, False])
def test_ranges_are_read_in_any_order_from_a_few_passes(part, monkeypatch, room):
    reader, luck, passes = RangeReader(), random.Random(1), []
    assert reader.read(part, 5, 5) == CONTENT[5:10]
    compress(part)
    monkeypatch.setattr(compressed, "open_stored", lambda p: passes.append(p) or open_stored(p))
    if not room:
        monkeypatch.setattr(compressed, "TemporaryFile", no_room)
    for _ in range(50):
        offset, length = luck.randrange(len(CONTENT)), luck.randrange(1, 300_000)
        assert reader.read(part, offset, length) == CONTENT[offset : offset + length]
    assert (len(passes) < 5) is room
