"""Generate random Turing machines, and words with long runs of one symbol."""

from spacebound.machine.ir.traps import Fault
from spacebound.machine.turing.transition_table import (
    BLANK,
    ControlState,
    NegatedSymbols,
    Rule,
    TuringMachine,
    check_machine,
)

SYMBOLS = BLANK + "01"


def generate_machine(rng, guessing=1, halting=1):
    """Return a mostly total and deterministic machine with many self-loops, so that runs are long and have sweeps.

    `guessing` is the relative weight of a nondeterministic case, and `halting` that of a transition to the final state.
    """
    roles = [rng.choice(["input", "work", "work"]), *["work"] * rng.choice([0, 0, 1, 1, 2, 3])]
    if rng.random() < 0.3:
        roles.append("output")
    readable_tapes = [tape for tape, role in enumerate(roles) if role != "output"]
    state_count = rng.randint(2, 5)

    def generate_moves():
        return [rng.choice([0, 1] if role == "output" else [-1, 0, 1]) for role in roles]

    def generate_cases():
        cases = [([None] * len(roles), None)]
        for tape in rng.sample(readable_tapes, min(len(readable_tapes), rng.choice([0, 1, 1, 1, 2]))):
            listed_symbols = rng.sample(SYMBOLS, rng.randint(1, 2))
            patterns = [*listed_symbols, NegatedSymbols("".join(listed_symbols))]
            cases = [([*reads[:tape], pattern, *reads[tape + 1 :]], None) for reads, _ in cases for pattern in patterns]
        if rng.random() < 0.15:
            cases = [(reads, coin) for reads, _ in cases for coin in (0, 1)]
        return [case for case in cases for _ in range(rng.choices([0, 1, 2], [1, 60, guessing])[0])]

    def generate_state(state_index):
        loop_moves, rules = generate_moves(), []
        for reads, coin in generate_cases():
            is_self_loop = rng.random() < 0.4
            moves = loop_moves if is_self_loop else generate_moves()
            writes = [rng.choice([None, None, *SYMBOLS]) if role == "work" else None for role in roles]
            if roles[-1] == "output" and moves[-1]:
                writes[-1] = rng.choice(SYMBOLS)
            target = (
                state_index if is_self_loop else rng.choices(range(state_count + 1), [20] * state_count + [halting])[0]
            )
            rules.append(Rule(tuple(reads), tuple(writes), tuple(moves), target, coin))
        return ControlState(f"q{state_index}", tuple(rules))

    final_state = ControlState("end", ending=rng.choice(["accept", "reject", "halt", Fault("assert", "no")]))
    machine = TuringMachine("generated", tuple(roles), (*map(generate_state, range(state_count)), final_state))
    check_machine(machine)
    return machine


def generate_symbol_runs(rng, symbols):
    return "".join(rng.choice(symbols) * rng.choice([1, 2, 15, 16, 17, 70]) for _ in range(rng.randint(0, 6)))
