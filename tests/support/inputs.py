"""Saved inputs: our own cases, and the public corpus that lies beside the checkout."""

import gzip
import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
CORPUS = ROOT.parent / "shared" / "corpus"
KILLS = int(os.environ.get("TIERCRAWL_KILLS", "2"))
FULL_SIZE = bool(os.environ.get("TIERCRAWL_FULL_SIZE"))  # as `make proof` sets it

needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="the public corpus is not at ../shared/corpus"
)


def case_answers():
    return {case["file"]: case["expected"] for case in read_json(CASES / "index.json")}


def read_json(path):
    return json.loads(path.read_bytes())


def read_page(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
