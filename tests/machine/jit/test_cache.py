"""The disk cache avoids recompilation, and never changes a result."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import z3
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph

import spacebound
from spacebound.api import library
from spacebound.machine import cache
from spacebound.machine.cache import CacheEntry
from spacebound.machine.engine import execute_program
from spacebound.machine.jit.host import runner
from spacebound.machine.jit.loader import tiering
from spacebound.machine.jit.options import DEFAULT_JIT_OPTIONS, JitOptions
from spacebound.machine.runtime.outcome import Settings

HIGH_DEGREE_COUNT = """
param k: 1..n

def heavy(v: vertex) -> bool:
    return sum(edge(u, v) for u in vertices) >= k

def main():
    var count: 0..2 * k = 0
    for v in vertices:
        count += heavy(v)
    emit count
"""


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SPACEBOUND_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def list_entries(cache_directory):
    return list(cache_directory.glob("built/*/*"))


def run_and_detect_compile(text, n, optimise=True, seed=0, jit_options=DEFAULT_JIT_OPTIONS, **params):
    """Run `text` with an empty in-process cache, assert that the engines agree, and return whether it was compiled."""
    runner._compiled_cache.clear()
    graph = make_random_graph(n)
    layout = make_layout(compile_sb(text), graph, **params)
    outcome = assert_engines_agree(layout, graph, jit_options=jit_options, optimise=optimise, seed=seed)
    return bool(outcome.host_stats["compiled"])


@pytest.mark.parametrize("optimise", [False, True])
def test_a_new_parameter_or_seed_uses_the_same_code_with_its_own_ranges(optimise):
    assert run_and_detect_compile(HIGH_DEGREE_COUNT, 100, optimise, k=50)
    # With k = 9 the count overflows, and with k = 70 its register is wider.
    assert not any(run_and_detect_compile(HIGH_DEGREE_COUNT, 100, optimise, k=k, seed=k) for k in (50, 9, 47, 70))


@pytest.mark.parametrize("optimise", [False, True])
def test_after_two_sizes_a_third_uses_the_same_code(optimise):
    assert run_and_detect_compile(HIGH_DEGREE_COUNT, 90, optimise, k=41)
    assert run_and_detect_compile(HIGH_DEGREE_COUNT, 150, optimise, k=75) == optimise
    assert not any(run_and_detect_compile(HIGH_DEGREE_COUNT, n, optimise, k=n // 2) for n in (100, 120, 140))


def test_a_large_module_is_emitted_once_for_the_same_sizes_and_options(monkeypatch):
    options = JitOptions(max_uncached_ir_lines=0)
    run_and_detect_compile(HIGH_DEGREE_COUNT, 100, jit_options=options, k=9)
    monkeypatch.setattr(runner.NativeRun, "_emit_module", lambda *_: pytest.fail("the LLVM module was emitted again"))
    assert not run_and_detect_compile(HIGH_DEGREE_COUNT, 100, jit_options=options, k=9, seed=1)
    with pytest.raises(pytest.fail.Exception):
        run_and_detect_compile(HIGH_DEGREE_COUNT, 100, jit_options=options, k=50)
    with pytest.raises(pytest.fail.Exception):
        run_and_detect_compile(HIGH_DEGREE_COUNT, 100, jit_options=options._replace(min_memoized_steps=1), k=9)


def test_code_is_not_reused_under_other_jit_options():
    graph = make_random_graph(100)
    layout = make_layout(compile_sb(HIGH_DEGREE_COUNT), graph, k=50)
    assert assert_engines_agree(layout, graph, optimise=False).host_stats["skips"]
    scalar_only = JitOptions(min_vectorized_trip_count=1000)
    assert not assert_engines_agree(layout, graph, jit_options=scalar_only, optimise=False).host_stats["skips"]


def test_a_long_run_gets_size_specialised_code(monkeypatch):
    monkeypatch.setattr(runner, "_compiled_cache", {})
    program = compile_sb("def main():\n    emit sum((i * i + n) % 7 for i in 1..10**6 * n)\n")
    for n, optimise in [(5, True), (6, True), (900, None)]:
        graph = make_random_graph(n)
        outcome = execute_program(make_layout(program, graph), graph, Settings(optimise=optimise))
    assert [compiled.code.is_size_generic for compiled in runner._compiled_cache.values()] == [False, True, False]
    assert outcome.output == [sum((i * i + 900) % 7 * len(range(i, 9 * 10**8 + 1, 7)) for i in range(1, 8))]


@pytest.mark.parametrize(
    ("value", "recompiles"), [("sum(v % k for v in vertices if edge(1, v))", True), ("degree(1) * 99 % k", False)]
)
def test_only_a_counting_loop_is_specialised_on_its_divisors(value, recompiles):
    text = f"param k: 1..999\ndef main():\n    emit {value}\n"
    assert [run_and_detect_compile(text, 100, k=k) for k in (11, 13, 11)] == [True, recompiles, False]


@pytest.mark.parametrize("corrupt", [lambda data: data[:-9], lambda data: data[:-99] + b"\xff" * 99, lambda data: b""])
def test_a_corrupt_entry_is_rebuilt(cache_directory, corrupt):
    run_and_detect_compile(HIGH_DEGREE_COUNT, 100, optimise=False, k=50)
    for path in list_entries(cache_directory):
        path.write_bytes(corrupt(path.read_bytes()))
    assert [run_and_detect_compile(HIGH_DEGREE_COUNT, 100, optimise=False, k=50) for _ in range(2)] == [True, False]


def test_an_entry_with_a_mismatched_key_is_ignored(cache_directory):
    CacheEntry("one").write_value(1)
    (first_path,) = list_entries(cache_directory)
    CacheEntry("two").write_value(2)
    (second_path,) = set(list_entries(cache_directory)) - {first_path}
    shutil.copy(first_path, second_path)
    assert (CacheEntry("one").read_value(), CacheEntry("two").read_value()) == (1, None)


def test_an_entry_with_an_oversized_key_is_not_cached(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2**20)
    CacheEntry("a" * 2**17).derive_entry(1).write_value("a")
    assert CacheEntry("b" * 2**17).derive_entry(1).read_value() is None


def test_an_unwritable_cache_only_causes_recompilation(cache_directory):
    cache_directory.mkdir(mode=0o700)
    (cache_directory / "built").touch()
    assert [run_and_detect_compile(HIGH_DEGREE_COUNT, 100, optimise=False, k=50) for _ in range(2)] == [True, True]


def test_eviction_keeps_the_cache_within_max_bytes(cache_directory, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2**18)
    for key in range(200):
        CacheEntry(key).write_value(bytes(5000))
    assert 2**17 < sum(path.stat().st_size for path in list_entries(cache_directory)) <= 2**18


def test_concurrent_writes_are_atomic():
    def write_and_read(writer_index):
        CacheEntry("shared").write_value([writer_index] * 50_000)
        return CacheEntry("shared").read_value()

    with ThreadPoolExecutor(4) as pool:
        values = [value for value in pool.map(write_and_read, range(40)) if value]
    assert values and all(value == [value[0]] * 50_000 for value in values)


def test_editing_the_package_source_invalidates_the_cache(tmp_path):
    package_copy = tmp_path / "spacebound"
    shutil.copytree(Path(spacebound.__file__).parent, package_copy, ignore=shutil.ignore_patterns("__pycache__"))

    def read_or_build_in_subprocess(value):
        code = f"from spacebound.machine.cache import CacheEntry; print(CacheEntry(0).read_or_build(lambda: {value}))"
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        return int(subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=tmp_path))

    assert (read_or_build_in_subprocess(1), read_or_build_in_subprocess(2)) == (1, 1)
    with (package_copy / "proof" / "bound.py").open("a", encoding="utf-8") as file:
        file.write("\n")
    assert read_or_build_in_subprocess(3) == 3


def test_cached_verdicts_and_bounds_are_invalidated_when_z3_changes(tmp_path):
    z3_copy = shutil.copytree(Path(z3.__file__).parent, tmp_path / "z3", ignore=shutil.ignore_patterns("include"))
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}

    def is_prover_loaded_by(call):
        code = f"import spacebound, sys; spacebound.{call}; print('spacebound.proof.bound' in sys.modules)"
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "True"

    calls = ["check('classic/edges')", "run('classic/edges', 'cycle:n=4', engine='reference')"]
    assert [is_prover_loaded_by(call) for call in calls * 2] == [True, True, False, False]
    with next(z3_copy.glob("lib/libz3.*")).open("ab") as shared_library:
        shared_library.write(b"\0")
    assert [is_prover_loaded_by(call) for call in calls] == [True, True]


def test_a_later_command_sees_an_edited_module(tmp_path):
    (tmp_path / "main.sb").write_text("use part\ndef main():\n    emit f()\n", encoding="utf-8")
    reports = []
    for value in (7, 7, 700):
        (tmp_path / "part.sb").write_text(f"def f() -> 0..{value}:\n    return {value}\n", encoding="utf-8")
        library._get_cache_slot.cache_clear()
        result = spacebound.run(tmp_path / "main.sb", "cycle:n=5", engine="reference")
        reports.append((result.output, result.bound_bits, spacebound.check(tmp_path / "main.sb", n=5).bound_bits))
        assert reports[-1] == ([value], result.peak_bits, result.peak_bits)
    assert reports[0][1] < reports[2][1]


THREE_PHASES = """
def once() -> 0..99:
    return sum(edge(1, u) for u in vertices)

def early() -> 0..999:
    var x: 0..999 = 1
    for i in 1..20_000_000:
        x = (x * 7 + i) % 1000
    return x

def late() -> 0..999:
    var x: 0..999 = 1
    for i in 1..60_000_000:
        x = (x * 9 + i) % 1000
    return x

def main():
    emit once()
    emit early()
    emit late()
"""


def test_runs_in_earlier_processes_reduce_the_tier_up_budget(cache_directory, monkeypatch):
    graph = make_random_graph(5)
    layout = make_layout(compile_sb(THREE_PHASES), graph)
    options = JitOptions(min_recorded_baseline_seconds=0, min_baseline_seconds=600)

    def get_tier_up_budget():
        monkeypatch.setattr(runner, "_compiled_cache", {})
        return runner.NativeRun(layout, graph, Settings(), options)._compile_initial().allowance

    initial_budget = get_tier_up_budget()
    execute_program(layout, graph, Settings(), jit_options=options)
    assert get_tier_up_budget() < initial_budget


def test_a_large_program_has_only_its_hot_functions_optimised(monkeypatch):
    graph = make_random_graph(5)
    layout = make_layout(compile_sb(THREE_PHASES), graph)
    monkeypatch.setattr(runner, "_compiled_cache", {})
    options = JitOptions(max_fully_optimized_lines=1, optimization_seconds_per_line=1)
    outcome = execute_program(layout, graph, Settings(), jit_options=options)
    (compiled,) = runner._compiled_cache.values()
    symbols = {name: convention.symbol for name, convention in compiled.unit.conventions.items()}
    assert compiled.optimised
    assert symbols["once"] not in compiled.code.hot_functions
    assert {symbols["early"], symbols["late"]} & compiled.code.hot_functions
    assert outcome == execute_program(layout, graph, Settings(optimise=True, summaries=False))


def test_a_large_program_is_fully_optimised_once_restarts_cost_as_much(monkeypatch):
    graph = make_random_graph(5)
    monkeypatch.setattr(runner, "_compiled_cache", {})
    options = JitOptions(max_fully_optimized_lines=1, optimization_seconds_per_line=0, cold_iteration_seconds=100)
    execute_program(make_layout(compile_sb(THREE_PHASES), graph), graph, Settings(), jit_options=options)
    (compiled,) = runner._compiled_cache.values()
    assert compiled.optimised and compiled.code.hot_functions is None


def test_callees_of_only_an_excluded_function_are_unreachable():
    calls = {"start": "@a() @b()", "a": "@c() @d()", "b": "@c()", "c": "", "d": "@a()"}
    text = "".join(f"define void @{name}() nounwind {{\n{body}\n}}\n" for name, body in calls.items())
    assert tiering.find_reachable_functions(text, {"a"}) == {"start", "b", "c"}
