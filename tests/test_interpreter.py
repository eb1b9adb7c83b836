import gc
import sys
from contextlib import ExitStack

import pytest

import reviewmill
from reviewmill.interpreter import tuned_interpreter


def tuning():
    return gc.get_threshold(), sys.getswitchinterval()


def test_a_callers_interpreter_is_left_as_it_was_even_by_an_error():
    before = tuning()
    with pytest.raises(reviewmill.ReviewmillError):
        reviewmill.analyze([["no text"]])
    assert tuning() == before


def test_blocks_may_end_in_any_order():
    before, first, second = tuning(), ExitStack(), ExitStack()
    first.enter_context(tuned_interpreter())
    second.enter_context(tuned_interpreter())
    assert tuning() != before

    first.close()
    second.close()
    assert tuning() == before
