import subprocess
import sys


def test_one_syntax_loads_without_the_others_and_the_package_still_imports():
    program = """
import sys, crawler.markup.jsonld, crawler.markup.microdata
assert "rdflib" not in sys.modules
import extruct
assert extruct.extract and extruct.jsonld
"""
    subprocess.run([sys.executable, "-c", program], check=True)
