"""Tiered execution: a run starts on the reference engine and then tiers up, so a short run never loads LLVM."""

import time
from collections.abc import Sequence
from weakref import WeakSet

from spacebound.machine.jit.options import JitOptions
from spacebound.machine.turing.configuration import Configuration, PauseReason, Stepper
from spacebound.machine.turing.jit.shapes import MAX_ALPHABET_SIZE
from spacebound.machine.turing.reference import ReferenceStepper
from spacebound.machine.turing.transition_table import TuringMachine
lazy from spacebound.machine.turing.jit.stepper import NativeStepper

# About ten milliseconds on the reference engine.
MOVES_BEFORE_COMPILING = 4000

_compiled_machines: WeakSet[TuringMachine] = WeakSet()


class TieredStepper(Stepper):
    def __init__(
        self, machine: TuringMachine, seed: int, cell_limit: int, options: JitOptions, compile_eagerly: bool
    ) -> None:
        self._options = options
        self._arguments = (machine, seed, cell_limit)
        self._engine: Stepper = ReferenceStepper(*self._arguments)
        self._moves_until_compile: int | None = (
            0 if compile_eagerly or machine in _compiled_machines else MOVES_BEFORE_COMPILING
        )
        self._load_seconds = 0.0

    @property
    def compile_seconds(self) -> float:
        return self._load_seconds + self._engine.compile_seconds

    def _tier_up(self) -> None:
        self._moves_until_compile = None
        if len(self._arguments[0].alphabet) <= MAX_ALPHABET_SIZE:
            start_time, configuration = time.perf_counter(), self.get_configuration()
            self._engine = NativeStepper(*self._arguments, self._options)
            self._load_seconds = time.perf_counter() - start_time - self._engine.compile_seconds
            self._engine.load_configuration(configuration)
            _compiled_machines.add(self._arguments[0])

    def load_configuration(self, configuration: Configuration) -> None:
        self._engine.load_configuration(configuration)
        self.move_count = configuration.move_count

    def run_moves(self, max_moves: int) -> PauseReason:
        if self._moves_until_compile == 0:
            self._tier_up()
        pause_reason = self._engine.run_moves(min(max_moves, self._moves_until_compile or max_moves))
        if self._moves_until_compile:
            self._moves_until_compile -= self._engine.move_count - self.move_count
        self.move_count = self._engine.move_count
        return pause_reason

    def get_head_positions(self) -> Sequence[int]:
        return self._engine.get_head_positions()

    def get_configuration(self) -> Configuration:
        return self._engine.get_configuration()
