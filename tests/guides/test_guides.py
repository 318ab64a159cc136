import re
import sys

import pytest

from tests.guides import sides

COMMANDS = {"before": [sys.executable, "-m", "compat", "run"], "after": [sys.executable]}
PROGRAMS = [program for program in sides.programs() if program.side in COMMANDS]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    work = tmp_path_factory.mktemp("guides")
    return {side: sides.run(side, command, work) for side, command in COMMANDS.items()}


def test_every_program_prints_what_its_guide_says(printed):
    # One test, so that parallel workers do not each run every program.
    found = {str(each): each.differences(printed[each.side][each]) for each in PROGRAMS}
    assert all(program.output for program in PROGRAMS)
    report = [f"{name}: {line}" for name, lines in found.items() for line in lines]
    assert not report, "\n".join(report)


def test_index_lists_every_guide_and_each_has_two_sides():
    listed = re.findall(r"\]\(([\w-]+\.md)\)", (sides.GUIDES / "README.md").read_text())
    assert {*listed, "README.md"} == {path.name for path in sides.GUIDES.glob("*.md")}
    for guide in listed:
        found = {program.side for program in sides.programs() if program.guide == guide}
        assert found in ({"before", "after"}, {"paddle", "after"}), guide


def test_links_lead_somewhere():
    for path in sides.GUIDES.glob("*.md"):
        prose = sides.BLOCK.sub("", path.read_text(encoding="utf-8"))
        for link in re.findall(r"\]\(([^)#]+)", prose):
            assert (path.parent / link).exists(), f"{path.name} links to {link}"
