"""The cell magic `%%spacebound NAME`: compiles a cell to the program `NAME`, which later cells can run or `use`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from spacebound.api.check import check
from spacebound.api.library import compile_text
from spacebound.api.results.check import CheckResult
from spacebound.editors.analysis import is_module
from spacebound.machine.errors import SpaceboundError


def load_ipython_extension(shell: Any) -> None:
    """Register the cell magic with `shell`. IPython calls this on `%load_ext spacebound`."""
    from IPython.core.error import UsageError  # noqa: PLC0415 - IPython is not a dependency.

    cell_sources: dict[str, str] = {}

    def spacebound(line: str, cell: str) -> CheckResult | None:
        """Compile the cell to a program, under the name on this line, and prove its claims."""
        name = line.strip() or "program"
        if not name.isidentifier():
            raise UsageError("write `%%spacebound NAME`, where NAME is the Python variable for the program")
        # Remove the previous version first, so that it cannot be run after a compile error.
        shell.user_ns.pop(name, None)
        cell_sources.pop(name, None)
        text, file = f"\n{cell}", f"{name}.sb"  # The newline aligns line numbers with the notebook's.
        try:
            check_result = None
            if not is_module(text, file, modules=cell_sources, directory=Path.cwd()):
                program = shell.user_ns[name] = compile_text(text, file, modules=cell_sources, directory=Path.cwd())
                with suppress(SpaceboundError):  # A program that is too large to check can still run.
                    check_result = check(program)
        except SpaceboundError as error:
            raise UsageError(str(error)) from None
        cell_sources[name] = text
        return check_result

    shell.register_magic_function(spacebound, "cell")
