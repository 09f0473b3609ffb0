"""Hand-written listings for the corner cases of the native engine's optimisations, against the reference."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.drivers.engines import assert_engines_agree, make_layout, make_random_graph, parse_ram

from spacebound.machine.engine import ENGINES, execute_program, run_verify_program
from spacebound.machine.runtime.outcome import Settings

GRAPH = make_random_graph(70)


def run_listing(text, **settings):
    return assert_engines_agree(make_layout(parse_ram(text), GRAPH), GRAPH, **settings)


def make_loop_listing(declarations, body, first=1, last=70, preheader=""):
    """Return a listing that runs `preheader`, then `body` for each `i` in `first..last`, and then emits `c`."""
    return f"""function main
      local i: {first}..{last + 1}
      local t: 0..1
      {declarations}
      {preheader}
    head:
      {body}
      add i, i, 1
      le t, i, {last}
      jnz t, head
      emit c, int
      return
    """


def test_three_aliases_of_an_array_share_its_cells():
    outcome = run_listing(
        """global g: array[1..2] of -5..5
        function main
          call _, f, g, g
          return
        function f
          argument a: array[1..2] of -5..5
          argument b: array[1..2] of -5..5
          local x: -5..5
          store a, 1, 1
          store b, 1, 2
          load x, a, 1
          emit x, int
          store g, 1, 3
          load x, b, 1
          emit x, int
          return""",
        optimise=True,
    )
    assert outcome.output == [2, 3]


def test_wide_arguments_are_preserved_by_a_call_that_swaps_them():
    outcome = run_listing(f"""function main
      local x: -2**400..2**400
      call x, f, 3, {2**398}, -7
      emit x, int
      return
    function f
      argument left: 0..3
      argument a: -2**400..2**400
      argument b: -2**400..2**400
      local less: 0..3
      local x: -2**400..2**400
      result -2**400..2**400
      jz left, done
      sub less, left, 1
      call x, f, less, b, a
      sub x, a, x
      return x
    done:
      return a""")
    assert outcome.output == [2 * (2**398 + 7)]


def test_an_empty_range_can_be_read_but_not_written():
    outcome = run_listing("function main\n local x: 5..2\n emit x, int\n move x, x\n return")
    assert (outcome.output, outcome.trap.fault.kind) == ([5], "overflow")


def test_an_array_of_zero_width_may_have_any_length():
    text = f"function main\n local a: array[0..2**100] of 0..0\n local x: 0..1\n load x, a, {2**99}\n return"
    assert run_listing(text, keep_state=True).peak.bits == 2 + 1


@pytest.mark.parametrize("first", [-40, 60_000])
def test_a_vectorized_loop_reads_an_array_whose_indices_start_far_from_one(first):
    declarations = f"local a: array[{first}..{first + 99}] of -3..300\n local x: -3..300\n local c: 0..100"
    body = "load x, a, i\n lt t, x, 0\n add c, c, t"
    outcome = run_listing(
        make_loop_listing(declarations, body, first, first + 99, preheader=f"store a, {first + 99}, 7")
    )
    assert outcome.output == [99] and outcome.host_stats["skips"]


@pytest.mark.parametrize(("max_magnitude", "expects_trap"), [(1, True), (3, True), (200, False)])
def test_a_non_monotone_counter_overflows_in_the_same_iteration_as_the_reference(max_magnitude, expects_trap):
    body = "edge t, 1, i\n jz t, down\n add c, c, 1\n jump next\n down:\n sub c, c, 1\n next:"
    outcome = run_listing(make_loop_listing(f"local c: -{max_magnitude}..{max_magnitude}", body, preheader="move c, 0"))
    assert bool(outcome.trap) == expects_trap


def test_a_conditional_sum_does_not_overflow_in_masked_iterations():
    body = "mul x, i, i\n gt t, i, 2\n jnz t, next\n add c, c, x\n next:"
    assert run_listing(make_loop_listing("local c: 0..5\n local x: 0..4900", body), optimise=True).output == [5]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("coin_count", [63, 64])
def test_the_verify_program_inherits_the_globals_and_the_coin_position(engine, coin_count):
    global_declarations = "global wide: array[0..1] of -2**300..2**300\n global small: -9..9\n"
    emit_coin = "coin c\n emit c, int\n"
    expected_coins = run_listing("function main\n local c: 0..1\n" + emit_coin * (coin_count + 8) + "return").output
    program = parse_ram(
        f"{global_declarations}function main\n local c: 0..1\n store wide, 1, {2**299}\n move small, -4\n"
        f"{emit_coin * coin_count}return\n"
        f"referee\n{global_declarations}function main\n local x: -2**300..2**300\n load x, wide, 1\n"
        + "".join(f"local c{j}: 0..1\n coin c{j}\n" for j in range(8))
        + f'fail "{"{}" * 10}", x, small, {", ".join(f"c{j}" for j in range(8))}'
    )
    layout = make_layout(program, GRAPH)
    _, verify_outcome = run_verify_program(
        layout, GRAPH, Settings(), engine, execute_program(layout, GRAPH, Settings(), engine)
    )
    assert verify_outcome.trap.values == (2**299, -4, *expected_coins[coin_count:])


def test_threads_share_code_but_no_state():
    layout = make_layout(parse_ram(make_loop_listing("local c: 0..70", "coin t\n add c, c, t")), GRAPH)

    def run_all_seeds(engine, map_function):
        return list(map_function(lambda seed: execute_program(layout, GRAPH, Settings(seed=seed), engine), range(16)))

    with ThreadPoolExecutor(4) as pool:
        assert run_all_seeds("native", pool.map) == run_all_seeds("reference", map)
