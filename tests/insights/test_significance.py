import numpy as np
import pytest
from scipy.stats import false_discovery_control, fisher_exact

from reviewmill.insights.significance import Rate, Shift, benjamini_hochberg, find_shifts, fisher_p_value


@pytest.mark.parametrize(
    ("now", "before", "interval"),
    [(Rate(56, 70), Rate(48, 80), (0.0524, 0.3339)), (Rate(5, 56), Rate(0, 29), (-0.0381, 0.1926))],
)
def test_the_interval_matches_newcombes_worked_examples(now, before, interval):
    assert Shift("lid", now, before, q_value=0).interval == pytest.approx(interval, abs=1e-4)


def test_fishers_test_and_the_correction_agree_with_scipy():
    random = np.random.default_rng(0)
    p_values = []
    for totals in random.integers(1, 10 ** random.integers(1, 6, (60, 1)), (60, 2)):
        counts = random.binomial(totals, random.choice([0.002, 0.3, 0.99]))
        table = np.stack([counts, totals - counts])
        p_values.append(fisher_p_value(*map(Rate, counts, totals)))
        tail = min(fisher_exact(table, side).pvalue for side in ("less", "greater"))
        assert p_values[-1] == pytest.approx(min(2 * tail, 1))

    assert benjamini_hochberg(np.array(p_values)) == pytest.approx(false_discovery_control(p_values))


def test_hundreds_of_steady_complaints_seldom_raise_an_alarm():
    random = np.random.default_rng(1)
    shares = 0.3 / np.arange(1, 201) ** 0.7

    def rates(size):
        return [Rate(count, size) for count in random.binomial(size, shares)]

    alarms = sum(
        bool(find_shifts(list(zip(shares, rates(400), rates(1600), strict=True)))) for _ in range(60)
    )

    assert alarms <= 3


def test_of_two_certain_shifts_the_greater_comes_first_and_a_trifle_not_at_all():
    counts = {"a": (20_000, 10), "b": (50_000, 0), "trifle": (21_000, 80_000)}
    rates = [(name, Rate(now, 100_000), Rate(before, 400_000)) for name, (now, before) in counts.items()]

    assert [shift.name for shift in find_shifts(rates)] == ["b", "a"]
