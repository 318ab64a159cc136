"""Every recorded legacy program prints here what it printed on the original TensorFlow."""

import pytest

from tests import programs
from tests.gpu import differing


@pytest.mark.parametrize(
    "case",
    programs.recorded_cases(),
    ids=lambda case: case.relative_to(programs.CASES).with_suffix("").as_posix(),
)
def test_program_prints_its_recording(case, tmp_path, request):
    if reason := differing.reason(request.node.callspec.id):
        request.applymarker(pytest.mark.xfail(reason=reason))
    programs.assert_matches_recording(case, tmp_path)


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("step 1000 loss 0.50001", True),
        ("step 1000 loss 0.51", False),
        ("step 1001 loss 0.5", False),
        ("step 1000 cost 0.5", False),
        ("", False),
    ],
)
def test_only_decimals_may_differ_and_only_slightly(printed, same):
    assert (programs.differences(["step 1000 loss 0.5"], printed.splitlines()) == []) == same
