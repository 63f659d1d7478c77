import pytest

from estimators.estimate import Estimate
from estimators.gates import judge
from estimators.intervals import proportion


@pytest.mark.parametrize(
    ("figure", "outcome"),
    [
        (proportion(950, 1000), "pass"),
        (proportion(500, 1000), "fail"),
        (proportion(82, 100), "inconclusive"),
        (proportion(78, 100), "inconclusive"),
        (proportion(30, 30), "pass"),
        (proportion(29, 29), "inconclusive"),
        (proportion(0, 29), "inconclusive"),
        (proportion(0, 0), "inconclusive"),
        (proportion(950, 1000, unknown=10), "pass"),
        (proportion(950, 1000, unknown=500), "inconclusive"),
        (proportion(500, 1000, unknown=5000), "inconclusive"),
        (Estimate(0.95, 0.9, 0.99, n=100, unknown=1), "inconclusive"),
        (Estimate(0.95, n=100), "inconclusive"),
    ],
)
def test_a_floor_is_met_only_by_the_whole_interval_and_both_bounds(figure, outcome):
    assert judge(figure, lowest=0.8, labelled=figure.n).outcome == outcome


def test_a_point_gate_judges_the_value_but_still_needs_thirty_items():
    assert judge(proportion(80, 100), lowest=0.8, labelled=100, point=True).outcome == "pass"
    assert judge(proportion(79, 100), lowest=0.8, labelled=100, point=True).outcome == "fail"
    assert judge(proportion(9, 10), lowest=0.8, labelled=10, point=True).outcome == "inconclusive"


def test_a_ratio_with_only_a_lower_limit_can_fail_and_never_pass_a_ceiling():
    ratio = Estimate(low=3, reason="The rate outside the group is zero.")
    assert judge(ratio, highest=1.25, labelled=100).outcome == "fail"
    assert judge(ratio, highest=100, labelled=100).outcome == "inconclusive"
