"""Every symbol that LLVM's code calls resolves on this platform, or linking raises `LimitError`."""

import ctypes
import math

import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph

from spacebound.machine.errors import LimitError
from spacebound.machine.jit.loader.execution import allocate_zeroed_words, run_on_thread
from spacebound.machine.jit.loader.linker import CachedMachineCode


def make_module(body, declarations=""):
    return f"{declarations}\ndefine void @start(ptr %memory, i64 %stack) {{\n{body}\nret void\n}}"


def run_module(ir_module, optimise, initial_memory=b""):
    memory = allocate_zeroed_words(2**10)
    ctypes.memmove(memory.ctypes.data, initial_memory, len(initial_memory))
    run_on_thread(
        CachedMachineCode(ir_module, optimise), memory, 2**25, math.inf, 0.05, lambda ticks: None, lambda: None
    )
    return memory.tobytes()


@pytest.mark.parametrize("optimise", [False, True])
@pytest.mark.parametrize("bits", [65, 128, 192, 512])
def test_arithmetic_links_at_any_width(bits, optimise):
    a, b = -(3**400 % 2 ** (bits - 1)), 61
    unsigned = a % 2**bits
    expected = {
        "udiv": unsigned // b,
        "urem": unsigned % b,
        "sdiv": -(-a // b),
        "srem": -(-a % b),
        "mul": a * b,
        "shl": a << b,
        "ashr": a >> b,
        "lshr": unsigned >> b,
    }
    lines = [f"%p{i} = getelementptr i512, ptr %memory, i64 {i}" for i in range(2 + len(expected))]
    lines += [f"%a = load i{bits}, ptr %p0", f"%b = load i{bits}, ptr %p1"]
    for i, op in enumerate(expected, 2):
        lines += [f"%{op} = {op} i{bits} %a, %b", f"store i{bits} %{op}, ptr %p{i}"]
    memory = run_module(make_module("\n".join(lines)), optimise, unsigned.to_bytes(64, "little") + bytes([b]))
    for i, (op, value) in enumerate(expected.items(), 2):
        assert (int.from_bytes(memory[64 * i : 64 * i + 64], "little") - value) % 2**bits == 0, op


@pytest.mark.parametrize("optimise", [False, True])
def test_memory_intrinsics_link_in_a_frame_of_many_pages(optimise):
    body = """%frame = alloca [1000000 x i8]
        %length = load i64, ptr %memory
        call void @llvm.memset.p0.i64(ptr %frame, i8 7, i64 %length, i1 1)
        call void @llvm.memmove.p0.p0.i64(ptr %memory, ptr %frame, i64 %length, i1 1)
        call void @llvm.memcpy.p0.p0.i64(ptr %frame, ptr %memory, i64 %length, i1 1)"""
    assert run_module(make_module(body), optimise, bytes([200]))[:201] == bytes([7] * 200 + [0])


def test_an_unresolved_symbol_raises_limit_error():
    with pytest.raises(LimitError, match="this system lacks"):
        CachedMachineCode(
            make_module("call void @no_such_routine()", "declare void @no_such_routine()"), optimise=False
        )


def test_a_wide_division_introduced_by_the_optimiser_links():
    program = compile_sb("""
def main():
    for v in vertices:
        for w in vertices:
            if sum(edge(v, w) for u in vertices) > n:
                emit v
""")
    graph = make_random_graph(500)
    outcome = assert_engines_agree(make_layout(program, graph), graph, max_steps=20_000, optimise=True)
    assert outcome.counts["steps"] == 20_000
