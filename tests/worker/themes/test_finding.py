import numpy as np
import pytest

from reviewmill.worker.themes.finding import _with_groups
from reviewmill.worker.themes.groups import Group
from reviewmill.worker.themes.naming import Catalogue, Quote
from reviewmill.worker.themes.store import State, Theme
from reviewmill.worker.themes.vectors import as_stored, unit

CATALOGUE = Catalogue(
    ["payment fails", "payment declined"], unit(np.array([[1, 0.4, 0], [1, -0.5, 0]])), np.ones(2)
)


def themes_after(quote, nearness):
    """Each name with its number of centres, once a group comes that is so near to "payment fails"."""
    centre, earlier = as_stored(np.array([[1, 0, 0], [nearness, 0, (1 - nearness**2) ** 0.5]]))
    state = State(0, 1, 0, 0, (), None, False, (Theme(1, "payment fails", "complaint", centres=(earlier,)),))
    group = Group("complaint", centre, [Quote(quote, key, 0.9) for key in range(5)])
    return {each.name: len(each.centres) for each in _with_groups(state, [group], CATALOGUE).themes}


@pytest.mark.parametrize(
    ("quote", "nearness", "themes"),
    [
        ("my payment was declined", 0.95, {"payment fails": 2}),
        ("my payment was declined", 0.84, {"payment fails": 1, "payment declined": 1}),
        ("my payment did not work", 0.84, {"payment fails": 2}),
    ],
)
def test_a_group_joins_its_namesake_unless_it_is_apart_and_says_something_else(quote, nearness, themes):
    assert themes_after(quote, nearness) == themes
