"""Fuzz trials on words, arrays and streams, for the quick tests and for `make fuzz`."""

from collections import Counter

from support.drivers.engines import assert_engines_agree, compile_sb, make_layout
from support.generators import sequences
from support.generators.listings import generate_listing
from support.generators.unstructured_listings import generate_unstructured_listing
from support.oracles.proofs import check_proofs_on_run

from spacebound.machine.engine import execute_program
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.runtime.outcome import Settings


def _generate_program(random, generate_text):
    if random.random() < 0.5:
        return compile_sb(sequences.generate_program(random).source)
    return parse_listing(sequences.convert_listing(random, generate_text()), "generated.ram")


def fuzz_engines(random, optimise=False):
    """Compare the engines at the end of a run, and at a random step, where the state includes the input head."""
    program = _generate_program(random, lambda: generate_unstructured_listing(random))
    n = random.choice([0, 0, 1, 2, 5, 9])
    input_data = sequences.generate_input(random, program, n, (n + 1) // 2)
    try:
        layout = make_layout(program, input_data)
    except SpaceboundError:
        return ["refused"]
    settings = {"max_depth": 40, "optimise": optimise, "keep_state": True}
    reference_outcome = execute_program(layout, input_data, Settings(max_steps=3000, **settings), "reference")
    assert_engines_agree(layout, input_data, reference_outcome, max_steps=3000, **settings)
    assert_engines_agree(layout, input_data, max_steps=random.randint(0, reference_outcome.counts["steps"]), **settings)
    return [
        reference_outcome.trap.fault.kind if reference_outcome.trap else "halted",
        *(op for op in ("read", "next") if reference_outcome.counts[op]),
    ]


def fuzz_proofs(random):
    """Check that no proved line traps and that the peak is within the bound, especially on the empty input."""
    program, label_counts = _generate_program(random, lambda: generate_listing(random.getrandbits(32))), Counter()
    for n, k in ((0, 0), (1, 0), (1, 1), (2, 1), (5, 5), (17, 3)):
        run_counts = check_proofs_on_run(program, sequences.generate_input(random, program, n, k), {"k": k})
        label_counts += run_counts + Counter(f"{label} at n = 0" for label in +run_counts if n == 0)
    return list(label_counts)
