"""The keyword options of a run, with their defaults and validation. The docstring of `spacebound.run` describes them.

To add an option, add a field here, and a flag with the same `dest` in `cli/options.py`.
"""

from collections.abc import Callable, Collection, Mapping
from numbers import Integral
from typing import Any, Self

import attrs

from spacebound.api.workers.timeout import check_timeout
from spacebound.inputs.arguments import Expression, Guesses
from spacebound.inputs.graphs.options import DEFAULT_READ_OPTIONS, ReadOptions
from spacebound.machine.engine import ENGINES, Engine
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.model_features import CATALYST_FILLS, CatalystFill

# The options whose values are expressions over the sizes.
LIMIT_OPTIONS = ("max_bits", "max_cells", "max_steps")


@attrs.frozen(kw_only=True)
class RunOptions:
    """Each field is a keyword of `run`, except `reading`, which groups the keywords for reading the input."""

    seed: int = 0
    catalyst: CatalystFill = "random"
    guesses: Guesses | None = None
    max_bits: Expression | None = None
    max_cells: Expression | None = None
    max_steps: Expression | None = None
    timeout: float | None = None
    turing: bool = False
    verify: bool = True
    engine: Engine = "native"
    summaries: bool = True
    allow_library: bool = True
    progress: Callable[[int], None] | None = None
    reading: ReadOptions = DEFAULT_READ_OPTIONS

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise SpaceboundError("the seed must be a whole number, 0 or more")
        check_timeout(self.timeout)
        if self.catalyst not in CATALYST_FILLS:
            raise SpaceboundError(
                f"a catalyst cannot be filled with {self.catalyst!r}; choose from {', '.join(CATALYST_FILLS)}"
            )
        if self.engine not in ENGINES:
            raise SpaceboundError(f"there is no engine {self.engine!r}; choose from {', '.join(ENGINES)}")

    @classmethod
    def from_keywords(cls, function_name: str, keywords: Mapping[str, Any], unsupported: Collection[str] = ()) -> Self:
        """Parse the `keywords` given to `function_name`. Raise `TypeError` for one that is unknown or `unsupported`."""
        read_names = attrs.fields_dict(ReadOptions)
        supported = [name for name in (*RUN_OPTION_NAMES, *read_names) if name not in unsupported]
        if unexpected := keywords.keys() - supported:
            raise TypeError(
                f"{function_name}() got an unexpected keyword argument {min(unexpected)!r}; "
                f"its run options are {', '.join(supported)}"
            )
        read_options = ReadOptions(**{name: value for name, value in keywords.items() if name in read_names})
        run_keywords = {name: value for name, value in keywords.items() if name not in read_names}
        return cls(reading=read_options, **run_keywords)


RUN_OPTION_NAMES = tuple(name for name in attrs.fields_dict(RunOptions) if name != "reading")
