"""`spacebound.sweep`: runs each combination of programs, inputs, variables and seeds, and returns a row per run."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

import attrs

from spacebound.api.run_options import RunOptions
from spacebound.api.space_limit import get_space_limits
from spacebound.api.turing.loader import RunnableLike
from spacebound.files import FilePath, check_no_overwrite
from spacebound.inputs.arguments import Params
from spacebound.machine.errors import SpaceboundError
from spacebound.sweeps import columns, plots, pools
from spacebound.sweeps.cluster import DaskPool
from spacebound.sweeps.columns import Row
from spacebound.sweeps.job import SweepJob
from spacebound.sweeps.plan import UNSUPPORTED_OPTIONS, SweepVariables, check_unchanged, make_plan
from spacebound.sweeps.table import check_output_suffix, open_table
from spacebound.version import __version__


def _ensure_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _build_setting_columns(job: SweepJob, sweep_id: str) -> Row:
    return {
        "row": job.row_number,
        "program": job.program.name,
        "graph": job.source.name,
        **job.bindings,
        "program_hash": job.program.digest,
        "spacebound_version": __version__,
        "sweep_id": sweep_id,
        "sweep_format": columns.FORMAT_VERSION,
    }


def sweep(
    program: RunnableLike | Sequence[RunnableLike],
    graph: FilePath | Sequence[FilePath],
    params: Params | None = None,
    *,
    vary: SweepVariables | None = None,
    seeds: int | Iterable[int] = 1,
    output: FilePath | None = None,
    plot: FilePath | None = None,
    figure: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> list[Row]:
    """Run each program on each graph, for every combination of the values in `vary` and every seed.

    `seeds=20` means 1..20. A trap or an error in a run is recorded in its row. With `output`, rows are saved as they
    finish, and repeating the call resumes the sweep. `jobs` limits the number of local processes; `scheduler` is a Dask
    scheduler's address. `progress` is called with the completed and the total row count. The result is a list of dicts,
    which `pandas.DataFrame` accepts. The `options` are those of `run`, except `seed`, `guesses`, `turing` and
    `allow_library`. They apply to each run.
    """
    if jobs is not None and (scheduler or jobs < 1):
        raise SpaceboundError("--jobs is a number of local processes, 1 or more, and does not go with --scheduler")
    run_options = RunOptions.from_keywords("sweep", options, UNSUPPORTED_OPTIONS)
    if plot is not None:
        plots.check_plot_options(plot, figure)
    for space_limit in get_space_limits():
        max_bits = run_options.max_bits
        run_options = attrs.evolve(
            run_options, max_bits=space_limit if max_bits is None else f"min({max_bits}, {space_limit})"
        )
    output_paths = [path for path in (output, plot) if path is not None]
    plan = make_plan(
        _ensure_list(program), _ensure_list(graph), vary or {}, seeds, params or {}, run_options, output_paths
    )
    if output is not None:
        check_output_suffix(output)
    sweep_id = plan.sweep_id
    with open_table(None if output is None else os.fspath(output), plan.header, sweep_id, plan.job_count) as table:
        report_progress = progress or (lambda completed_count, total_count: None)
        report_progress(len(table.rows), plan.job_count)
        if len(table.rows) < plan.job_count:
            with closing(DaskPool(scheduler) if scheduler else pools.LocalPool(jobs)) as pool:
                remaining_jobs = (job for job in plan.generate_jobs() if job.row_number not in table.rows)
                for completion in pools.run_jobs(pool, remaining_jobs):
                    if completion:
                        job, result = completion
                        check_unchanged(job.source)
                        table.add_row(_build_setting_columns(job, sweep_id) | result.values)
                    report_progress(len(table.rows), plan.job_count)
    rows = [columns.parse_row(cells) for cells in table.list_sorted_rows()]
    if plot is not None:
        check_no_overwrite(output_paths)
        plots.plot_sweep(rows, plot, figure)
    return rows
