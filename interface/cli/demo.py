"""`spacebound demo`: print a few example commands, run each through the API, and print a summary of its report."""

from argparse import ArgumentParser, Namespace

from spacebound.api.results.rows import render_text
from spacebound.api.results.run import TrapError
from spacebound.text import wrap_text
lazy from spacebound.api.check import check
lazy from spacebound.api.run import run

_MAX_DISPLAYED_OUTPUTS = 8


def add_arguments(parser: ArgumentParser) -> None:
    """Add nothing: the demo has no options."""


def _print_introduction(description: str, command: str) -> None:
    print(wrap_text("", description), f"$ spacebound {command}", sep="\n\n", flush=True)


def _demonstrate_run(description: str, program: str, k: int) -> bool:
    graph = f"planted:n=16384,k={k},seed=1"
    _print_introduction(description, f"run {program} {graph} -p k={k}")

    try:
        result = run(program, graph, {"k": k})
    except TrapError as error:
        print(error.result)
        return False
    print(render_text([result.build_tape_row(_MAX_DISPLAYED_OUTPUTS), *result.build_summary_rows()]), end="\n\n")
    return True


def _demonstrate_check(description: str, program: str) -> bool:
    _print_introduction(description, f"check {program}")

    result = check(program)
    print(render_text(result.build_summary_rows()) if result.ok else result, end="\n\n")
    return result.ok


def main(args: Namespace) -> int:
    passed = [
        _demonstrate_run(
            "1. Theorem 1 of Mardia's paper recovers a clique planted in G(n, 1/2), in O(log* n * log n) bits. The "
            "graph below has 134 million vertex pairs. The machine reads it in place, and recomputes what it cannot "
            "store.",
            "clique/recover",
            k=8192,
        ),
        _demonstrate_check(
            "2. That was measured on one graph. The compiler proves the space bound for every graph and every n.",
            "clique/recover",
        ),
        _demonstrate_run(
            "3. The paper's constants need a clique of half those vertices. clique/sharpen finds one 50 times smaller.",
            "clique/sharpen",
            k=160,
        ),
        _demonstrate_check(
            "4. Its space is proved to be O(log n). Its success is measured, not proved: no theorem stands behind it.",
            "clique/sharpen",
        ),
    ]
    closing_text = (
        "Run any of these commands for its full report, which accounts for every bit. `spacebound list` shows the "
        "library, and `spacebound --help` the commands."
    )
    print(wrap_text("", closing_text))
    return 0 if all(passed) else 1
