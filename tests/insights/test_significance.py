import numpy as np
import pytest
from scipy.stats import fisher_exact

from reviewmill.insights.significance import Counts, Rate, Shift, find_shifts


@pytest.mark.parametrize(
    ("now", "before", "interval"),
    [(Rate(56, 70), Rate(48, 80), (0.0524, 0.3339)), (Rate(5, 56), Rate(0, 29), (-0.0381, 0.1926))],
)
def test_the_interval_matches_newcombes_worked_examples(now, before, interval):
    assert Shift("lid", now, before, q_value=0).interval == pytest.approx(interval, abs=1e-4)


def test_a_lone_aspect_gets_fishers_exact_test_in_both_directions():
    [shift] = find_shifts(Counts(100, {"lid": 20}), Counts(300, {"lid": 21}))

    assert shift.q_value == pytest.approx(2 * fisher_exact([[20, 80], [21, 279]], "greater").pvalue)


def test_hundreds_of_steady_aspects_seldom_raise_an_alarm():
    random = np.random.default_rng(1)
    rates = 0.3 / np.arange(1, 301) ** 0.7

    def period(size):
        return Counts(size, {str(name): int(n) for name, n in enumerate(random.binomial(size, rates))})

    alarms = sum(bool(find_shifts(period(400), period(1600))) for _ in range(100))

    assert alarms <= 5


def test_of_two_certain_shifts_the_greater_comes_first():
    shifts = find_shifts(Counts(100_000, {"a": 20_000, "b": 50_000}), Counts(400_000, {"a": 10}))

    assert [shift.name for shift in shifts] == ["b", "a"]
