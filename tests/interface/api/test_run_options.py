"""Every entry point takes its run options from `RunOptions`."""

import inspect
from functools import partial

import attrs
import pytest

import spacebound
from spacebound.api.run_options import RUN_OPTION_NAMES, RunOptions
from spacebound.testing import assert_space

ENTRY_POINTS = {
    "run": spacebound.run,
    "state": partial(spacebound.state, at_step=0),
    "trace": spacebound.trace,
    "sweep": spacebound.sweep,
    "assert_space": partial(assert_space, at_most=100),
}


def test_the_help_of_run_gives_each_option_with_its_default():
    options = RunOptions()
    defaults = {name: getattr(options, name) for name in RUN_OPTION_NAMES} | attrs.asdict(options.reading)
    help_text = inspect.getdoc(spacebound.run).replace('"', "'")
    assert [name for name, default in defaults.items() if f" {name}={default!r}" not in help_text] == []


@pytest.mark.parametrize(
    ("function_name", "keyword"),
    [
        *((function_name, "max_bit") for function_name in ENTRY_POINTS),
        ("run", "reading"),
        ("state", "max_steps"),
        ("state", "verify"),
        ("sweep", "seed"),
        ("sweep", "turing"),
    ],
)
def test_an_unsupported_keyword_raises_type_error(function_name, keyword):
    with pytest.raises(TypeError, match=rf"{function_name}\(\) got an unexpected keyword argument '{keyword}'.*engine"):
        ENTRY_POINTS[function_name]("classic/edges", "cycle:n=3", **{keyword: 1})


@pytest.mark.parametrize("function_name", ENTRY_POINTS)
@pytest.mark.parametrize("keyword", ["engine", "catalyst"])
def test_an_invalid_choice_is_rejected(function_name, keyword):
    with pytest.raises(spacebound.SpaceboundError, match="'other'; choose from"):
        ENTRY_POINTS[function_name]("classic/edges", "cycle:n=3", **{keyword: "other"})
