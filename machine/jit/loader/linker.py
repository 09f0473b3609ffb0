"""Compiles LLVM IR to object code, and links that into this process as a function that Python can call."""

import ctypes
from functools import cache

import llvmlite
import llvmlite.binding as llvm

from spacebound.machine.cache import CacheEntry
from spacebound.machine.errors import LimitError

# LLVM does not report link errors. It resolves all external symbols or none, so `@linked` stays null if any is missing.
_LINK_CHECK_IR = "\n@linked = global ptr @spacebound.witness\n@spacebound.witness = external global i8"


@cache
def get_host_cpu() -> tuple[str, str]:
    """Return the name and the feature string of the host's CPU."""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _set_up_llvm() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    llvm.add_symbol("spacebound.witness", 1)
    # The optimiser introduces wide divisions, and would lower those of 128 bits to calls of a C compiler's runtime
    # library. With them expanded inline, code calls only what every process has: block copies, and the Windows stack
    # probe.
    llvm.set_option("spacebound", "--expand-div-rem-bits=64")


def _optimise_module(module: llvm.ModuleRef, target: llvm.TargetMachine) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = True
    pass_builder = llvm.create_pass_builder(target, tuning)
    passes = pass_builder.getModulePassManager()
    passes.run(module, pass_builder)
    # In llvmlite another base class hides this method, so each program would leak up to a megabyte.
    llvm.NewPassManager._dispose(passes)
    passes.detach()


def get_toolchain_key() -> tuple[object, ...]:
    """Return everything that machine code depends on besides its IR."""
    return llvmlite.__version__, llvm.llvm_version_info, llvm.get_default_triple(), get_host_cpu()


def _create_target_machine(optimise: bool) -> llvm.TargetMachine:
    _set_up_llvm()
    return llvm.Target.from_default_triple().create_target_machine(*get_host_cpu(), opt=2 if optimise else 0, jit=True)


def compile_object_code(ir_text: str, optimise: bool, skip_ir_passes: bool = False) -> bytes:
    """Compile `ir_text`, which defines `void @start(ptr memory, i64 stack_bytes)`.

    Unoptimised code compiles about ten times as fast. With `skip_ir_passes`, for IR that is already efficient, only the
    backend optimises.
    """
    target = _create_target_machine(optimise)
    module = llvm.parse_assembly(ir_text + _LINK_CHECK_IR)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    if optimise and not skip_ir_passes:
        _optimise_module(module, target)
    object_code: bytes = target.emit_object(module)
    return object_code


class LoadedCode:
    """Object code linked into this process. Each instance has its own global variables."""

    def __init__(self, object_code: bytes) -> None:
        target, empty_module = _create_target_machine(optimise=False), llvm.parse_assembly("")
        empty_module.triple = target.triple
        # The code lives as long as its engine.
        self._engine = engine = llvm.create_mcjit_compiler(empty_module, target)
        engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        engine.finalize_object()
        if not self.get_global_word("linked").value:
            raise LimitError("the compiled program calls a routine that this system lacks; use --engine reference")
        self.entry_point = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(self.get_function_address("start"))

    def get_function_address(self, function: str) -> int:
        address: int = self._engine.get_function_address(function)
        return address

    def get_global_word(self, variable: str) -> ctypes.c_uint64:
        return ctypes.c_uint64.from_address(self._engine.get_global_value_address(variable))

    def write_global(self, variable: str, content: bytes) -> None:
        ctypes.memmove(self._engine.get_global_value_address(variable), content, len(content))


class CachedMachineCode(LoadedCode):
    """The code for exactly `ir_text`, with no patchable constants, stored in the disk cache."""

    def __init__(self, ir_text: str, optimise: bool, skip_ir_passes: bool = False) -> None:
        entry = CacheEntry("object code", get_toolchain_key(), ir_text, optimise, skip_ir_passes)
        super().__init__(entry.read_or_build(lambda: compile_object_code(ir_text, optimise, skip_ir_passes)))
