"""The shared text cases, for the fusion model."""

import pytest

from tests.test_cases import assert_case, read_cases


@pytest.mark.slow
@pytest.mark.parametrize("case", [*read_cases("texts"), *read_cases("meaning")])
def test_fusion_satisfies_case(shared, fusion, case):
    assert_case(fusion, case)
