import json
import logging
import random
import re

import pytest

from crawler.cli.console import print_safely
from crawler.masking import mask_logs, without_commands
from crawler.wording import printable

PIECES = [":", "::", "#", "##[", "[", "\n", "\r", " ", "\t", "\u00a0", "\u200b", "error", "\\"]


def commands_in(text):
    """Return the lines that GitHub's runner would read as commands."""
    lines = re.split("[\r\n]", text.replace("\u200b", ""))
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


def test_no_text_stays_a_command_and_json_keeps_its_value():
    choose = random.Random(1)
    for _ in range(2000):
        text = "".join(choose.choices(PIECES, k=8))
        assert not commands_in(without_commands(text))
        escaped = without_commands(json.dumps([text], ensure_ascii=False, indent=2))
        assert (json.loads(escaped), commands_in(escaped)) == ([text], [])


@pytest.mark.parametrize("text", ["a::text", "http://[::1]/", "## Title [1]"])
def test_other_text_is_left_alone(text):
    assert without_commands(text) == text


def test_every_way_out_is_covered(capfd, caplog):
    text = "a ##[error]b\n  ::add-mask::c"
    mask_logs()
    print_safely(text)
    logging.getLogger("any").error("%s", text)
    for shown in (capfd.readouterr().out, caplog.text, printable(text)):
        assert "add-mask" in shown
        assert not commands_in(shown)
