from types import SimpleNamespace

import numpy as np
import pytest

from reviewmill.insights import costs
from reviewmill.insights.corpus import Corpus, Labels

RATES = np.array([0.2, 0.1, 0.05, 0.03])
KEPT = np.array([0.9, 0.2, 0.5, 0.1])


def simulate(random, size):
    """The first complaint is mild, but it comes along with half of the second."""
    holds = random.random((size, len(RATES))) < RATES
    holds[:, 0] |= holds[:, 1] & (random.random(size) < 0.5)
    kept = 0.9 * np.where(holds, KEPT, 1).prod(axis=1)
    stars = 1.0 + 4 * (random.random(size) < kept)
    blame = -np.log(KEPT) * holds
    truth = 4 * ((0.9 - kept)[:, None] * blame / blame.sum(axis=1, keepdims=True).clip(min=1e-9)).mean(axis=0)

    everyone = np.ones(size, bool)
    coverage = SimpleNamespace(is_sliver=False)
    corpus = Corpus(
        None, np.arange(size), None, stars, everyone, everyone, everyone, ~everyone, (), None, coverage
    )
    return costs.estimate_costs(corpus, Labels("abcd", *np.nonzero(holds.T)), {}), truth


@pytest.mark.parametrize("sample", [200_000, 40_000])
def test_the_stars_that_were_lost_are_divided_by_blame(monkeypatch, sample):
    monkeypatch.setattr(costs, "MOST_REVIEWS", sample)
    found, truth = simulate(np.random.default_rng(0), 100_000)

    assert [found[index].stars for index in range(4)] == pytest.approx(truth, rel=0.08)


def test_the_intervals_hold_the_true_cost_about_as_often_as_they_claim():
    random = np.random.default_rng(1)
    _, truth = simulate(random, 200_000)

    trials = [simulate(random, 600)[0] for _ in range(100)]
    held = [
        cost.interval[0] <= truth[index] <= cost.interval[1]
        for each in trials
        for index, cost in each.items()
    ]

    assert 0.92 <= np.mean(held) <= 0.985
