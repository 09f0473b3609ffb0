"""The additional counters of a profiled run: exclusive steps per function, and calls per caller and callee.

They are exact in a run that halts or reaches its step limit. After any other trap, they may include the trapping
instruction.
"""

from collections.abc import Iterable

from spacebound.machine.ir.frame_layout import FrameLayout, ProgramLayout


def format_step_counter_name(frame: FrameLayout) -> str:
    return f"steps{frame.start_address}"


def format_call_counter_name(caller: FrameLayout, callee: FrameLayout) -> str:
    return f"calls{caller.start_address}to{callee.start_address}"


def list_instruction_counters(layout: ProgramLayout, address: int) -> list[str]:
    """Return the names of the counters that the instruction at `address` increments."""
    frame, instruction = layout.code[address]
    callees = [layout.frames[str(instruction.operands[1])]] if instruction.op == "call" else []
    return [format_step_counter_name(frame), *(format_call_counter_name(frame, callee) for callee in callees)]


def list_function_counters(layout: ProgramLayout, functions: Iterable[str]) -> list[str]:
    function_names = set(functions)
    addresses = (address for address, (frame, _) in enumerate(layout.code) if frame.function.name in function_names)
    counters = (counter for address in addresses for counter in list_instruction_counters(layout, address))
    return list(dict.fromkeys(counters))
