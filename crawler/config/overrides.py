"""A source's lookup maps, from `sources/{source}/overrides.json`."""

from pathlib import Path

from crawler.errors import BadInput
from crawler.formats.json_schemas import validator
from crawler.formats.text_files import read_json
from crawler.records.specs import Lookups
from crawler.records.values import composed, tidy


def read_overrides(path: Path) -> Lookups:
    if not path.exists():
        return {}
    maps = read_json(path)
    for error in validator("record.overrides").iter_errors(maps):
        where = ".".join(map(str, error.absolute_path)) or "the top level"
        raise BadInput(
            f"In {path}, {where} has the wrong form. The file holds named maps from a page's "
            'text to one value, such as {"colours": {"Gray": "grey"}}.'
        )
    return {
        name: {tidy(k): composed(v) if isinstance(v, str) else v for k, v in pairs.items()}
        for name, pairs in maps.items()
    }
