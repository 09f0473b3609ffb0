"""Work that is done for all vertices at once, when a loop has run for several of them with all else the same."""

from collections.abc import Callable

from spacebound.machine.jit.llvm.ir import Word
from spacebound.machine.jit.llvm.memory import MemoryMap

NEVER = 2**48

# Work has paid off once it is used this many times as often as it was waited for. Until it does, each wait is doubled.
_PAYS_AT, _MOST_DOUBLINGS = 16, 5


def done_when_due(memory: MemoryMap, key: list[Word], due: Callable[[], Word], work: Callable[[], None]) -> Word:
    """Whether the work has been done for this key, which is not all zeros.

    It is done when the key has come `due` times, with no other between but the one that it was last done for.
    It waits longer if earlier work has been wasted, as when a program takes only a few vertices for each key.
    """
    code = key[0].builder
    seen, due_at, uses_owed, doublings = (memory.reserve_region().get_pointer(code) for _ in range(4))
    done_for, counted = (memory.reserve_region(len(key)).get_pointer(code) for _ in range(2))
    is_done = code.declare_local(done_for.equals_words(key))
    uses_owed[0] -= is_done.value.resize(64)
    with code.if_then(~is_done.value):
        with code.if_then(~counted.equals_words(key)):
            counted.store_words(key)
            seen[0], due_at[0] = 0, NEVER
        seen[0] += 1
        # Many keys come only once or twice.
        with code.if_then(seen[0].equals(3), unlikely=True):
            due_at[0] = due()
            doublings[0] = (uses_owed[0] > 0).select(doublings[0], 0)
        with code.if_then(seen[0] >= due_at[0] << doublings[0], unlikely=True):
            work()
            uses_owed[0], doublings[0] = _PAYS_AT * due_at[0], (doublings[0] + 1).min(_MOST_DOUBLINGS)
            done_for.store_words(key)
            is_done.set(1)
    return is_done.value
