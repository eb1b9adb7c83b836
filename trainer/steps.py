"""Lessons in the groups that are learnt together."""

from collections.abc import Iterable, Iterator

from reviewmill.inference.windows import Tokens, WindowCutter
from reviewmill.trainer.joint import Step
from reviewmill.trainer.lessons import Lesson
from reviewmill.trainer.recipe import Recipe


def steps(lessons: Iterable[Lesson], cutter: WindowCutter, recipe: Recipe) -> Iterator[tuple[Step, int]]:
    """Each step, and how many lessons it used up. One with nothing to read is in no step."""
    step: list[tuple[Lesson, Tokens]] = []
    size = used = 0
    for lesson in lessons:
        tokens = cutter.cut(lesson.example.text)
        used += 1
        if tokens.windows:
            step.append((lesson, tokens))
            size += 1 if recipe.batch else len(tokens.ids)
        if size >= (recipe.batch or recipe.step_tokens):
            yield step, used
            step, size, used = [], 0, 0
    if step:
        yield step, used
