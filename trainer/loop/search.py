"""Trying settings in turn: every point of a grid if the trials allow, or else by optuna's Bayesian search."""

import json
import logging
import math
import shutil
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import optuna
from optuna import distributions
from pydantic import BaseModel, TypeAdapter

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.loop.state import replacing
from reviewmill.trainer.recipe import Range, Recipe

log = logging.getLogger(__name__)

Space = Mapping[str, Range | list[Any]]

RANDOM_TRIALS = 4
DIVERGED = -1e9
"""The objective of a trial that could not be finished."""


class Trial(BaseModel):
    settings: dict[str, Any]
    objective: float
    """Its held-out score, signed so that more is better."""


def search(recipe: Recipe, count: int, attempt: Callable[[Recipe, Path], float], folder: Path) -> list[Trial]:
    """Trial N works in `folder / N`, which is kept for the best alone. Finished trials are not run again."""
    space: Space = recipe.search or {"rate": Range(low=recipe.rate / 5, high=recipe.rate * 5, log=True)}
    record = _Record(folder / "trials.json", recipe)
    trials = record.read()

    while len(trials) < count and (settings := _propose(space, trials, count, recipe.seed)):
        log.info(f"Trial {len(trials) + 1}: {json.dumps(settings)}")
        trials.append(
            Trial(settings=settings, objective=attempt(recipe.changed(settings), folder / str(len(trials))))
        )
        record.write(trials)

        for number in set(range(len(trials))) - {best_of(trials)}:
            shutil.rmtree(folder / str(number), ignore_errors=True)
    return trials


def best_of(trials: Sequence[Trial]) -> int:
    return max(range(len(trials)), key=lambda number: trials[number].objective)


def _propose(space: Space, trials: Sequence[Trial], count: int, seed: int) -> dict[str, Any] | None:
    """The same after the same trials, so that one which was killed is proposed again, and resumes."""
    choices = [each for each in space.values() if isinstance(each, list)]
    if len(choices) == len(space) and math.prod(map(len, choices)) <= count:
        grid = [dict(zip(space, point, strict=True)) for point in product(*choices)]
        return grid[len(trials)] if len(trials) < len(grid) else None

    def is_choice(name: str) -> bool:
        return isinstance(space[name], list)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed + len(trials), n_startup_trials=RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    shapes = {name: _distribution(each) for name, each in space.items()}
    for trial in trials:
        point = {
            name: json.dumps(value) if is_choice(name) else value for name, value in trial.settings.items()
        }
        study.add_trial(optuna.trial.create_trial(params=point, distributions=shapes, value=trial.objective))

    proposed = study.ask(shapes).params
    return {name: json.loads(value) if is_choice(name) else value for name, value in proposed.items()}


def _distribution(allowed: Range | list[Any]) -> distributions.BaseDistribution:
    if isinstance(allowed, list):  # A choice may be a list, which optuna holds only as text.
        return distributions.CategoricalDistribution([json.dumps(choice) for choice in allowed])
    if isinstance(allowed.low, int) and isinstance(allowed.high, int):
        return distributions.IntDistribution(allowed.low, allowed.high, log=allowed.log)
    return distributions.FloatDistribution(allowed.low, allowed.high, log=allowed.log)


class _Record:
    _CONTENT = TypeAdapter(tuple[str, list[Trial]])

    def __init__(self, file: Path, recipe: Recipe) -> None:
        self._file = file
        self._recipe = recipe.model_dump_json()

    def read(self) -> list[Trial]:
        if not self._file.exists():
            return []
        recipe, trials = self._CONTENT.validate_json(self._file.read_bytes())
        if recipe != self._recipe:
            raise ReviewmillError(
                f"{self._file.parent} holds an unfinished search with other settings. "
                "Repeat that search's command to finish it, or delete the folder to start afresh."
            )
        return trials

    def write(self, trials: list[Trial]) -> None:
        with replacing(self._file) as unfinished:
            unfinished.write_bytes(self._CONTENT.dump_json((self._recipe, trials)))
