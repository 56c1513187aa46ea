import subprocess
import sys

import pytest
from extruct.w3cmicrodata import LxmlMicrodataExtractor

from crawler.compat.microdata import MicrodataExtractor


def test_one_syntax_loads_without_the_others_and_the_package_still_imports():
    program = """
import sys, crawler.markup.jsonld, crawler.markup.microdata
assert "rdflib" not in sys.modules
import extruct
assert extruct.extract and extruct.jsonld
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "name",
    [
        "_extract_item",
        "_extract_property_refs",
        "_extract_property_value",
        "_extract_textContent",
        "_xp_prop",
        "get_docid",
    ],
)
def test_extruct_still_has_the_methods_that_we_replace(name):
    assert name in vars(MicrodataExtractor)
    assert hasattr(LxmlMicrodataExtractor, name)
