"""Keeping a recursion that deepens little by little from being followed to the bottom for each new peak.

Once that is most of the work, calls up to a *ceiling* above the peak are charged from their tables too. The peak is
then known only if the run goes on to pass every call so charged. If not, the host runs it again under a lower ceiling.
"""

from spacebound.machine.jit.llvm.ir import IRFunction, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.runtime.meter import Meter

# The name of a word that the host sets if the ceiling may be raised.
ALLOWED = "the ceiling may rise"


def note_recorded(code: IRFunction, memory: MemoryMap, meter: Meter, again: Word, threshold: int) -> None:
    """Raise the ceiling once more than `threshold` calls have been re-executed, beyond two for each new call."""
    excess = memory.get_or_reserve("calls entered again")
    excess.emit_store(code, excess.emit_load(code) + again.select(1, -2))
    with code.if_then(
        (excess.emit_load(code) > threshold) & memory.get_or_reserve(ALLOWED).emit_load(code).not_equals(0),
        unlikely=True,
    ):
        higher = 2 * meter.peak.emit_load(code).max(meter.peak_watermark.emit_load(code))
        meter.peak_watermark.emit_store(code, higher.min(meter.bit_limit.get_read_only_pointer(code).load()))
        excess.emit_store(code, 0)
