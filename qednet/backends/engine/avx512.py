"""Three-input gates as machine code, for CPUs on which each is one instruction.

The interpreter spends most of a gate on loads and stores. Here planes stay in registers.
LLVM only assembles the text, since it takes about ten times as long to compile the same gates.
"""

import math
from collections import defaultdict
from functools import cache

import llvmlite.binding as llvm
from numba.core.registry import cpu_target

from qednet.backends.engine.layout import VECTOR_BYTES
from qednet.backends.engine.ternary import INPUT_TRUTHS, Circuit, Gate, composed

REGISTERS = 32
# A plane that is read again within this many gates is worth a register.
SOON = 16
# The next block is prefetched a line at a time between gates, since a burst would stall.
GATES_A_FETCH, MOST_FETCHES = 4, 256

# Operand 0 is the address of the planes, and 1 that of the next line to prefetch.
_ROUTINE = """
define void @gates(i64 %planes, i64 %spans) {{
  %span = inttoptr i64 %spans to <2 x i64>*
  %ends = load <2 x i64>, <2 x i64>* %span, align 1
  %start = extractelement <2 x i64> %ends, i32 0
  call void asm sideeffect "{code}", "r,r,{clobbered},~{{memory}}"(i64 %planes, i64 %start)
  %after = add i64 %start, {fetched}
  %moved = insertelement <2 x i64> %ends, i64 %after, i32 0
  store <2 x i64> %moved, <2 x i64>* %span, align 1
  ret void
}}
"""


@cache
def is_available() -> bool:
    """By the CPU that Numba compiles for, so that NUMBA_CPU_NAME holds here too."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return "+avx512f" in features.split(",")


class Routine:
    """Its code is at `address` for as long as it lives. It spills to planes from `first_spare` on."""

    def __init__(self, circuit: Circuit, first_spare: int) -> None:
        writer = _Writer(circuit, first_spare)
        fetches = min(MOST_FETCHES, len(circuit.gates) // GATES_A_FETCH)
        fetched_at = {len(circuit.gates) * i // fetches: i * VECTOR_BYTES for i in range(fetches)}
        for position, gate in enumerate(circuit.gates):
            writer.write(position, gate)
            if position in fetched_at:
                writer.lines.append(f"prefetcht1 {fetched_at[position]}($1)")
        self.plane_bytes = writer.plane_bytes
        module = _ROUTINE.format(
            # Without vzeroupper, older vector code that runs next may be slowed.
            code="\\0A".join([*writer.lines, "vzeroupper"]),
            clobbered=",".join(f"~{{zmm{register}}}" for register in range(REGISTERS)),
            fetched=fetches * VECTOR_BYTES,
        )
        llvm.initialize_native_asmparser()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            features="+avx512f", opt=0, jit=True
        )
        self._code = llvm.create_mcjit_compiler(llvm.parse_assembly(module), machine)
        self._code.finalize_object()
        self.address: int = self._code.get_function_address("gates")


class _Writer:
    """Gives out the registers. When none is free, it takes the one whose value is needed last."""

    def __init__(self, circuit: Circuit, first_spare: int) -> None:
        self.lines: list[str] = []
        self.plane_bytes = self._first_spare = first_spare
        self._outputs = circuit.outputs
        self._offsets = dict(circuit.inputs)  # of the values that are in memory
        self._registers: dict[int, int] = {}  # of the values that are in one
        self._free_registers = list(range(REGISTERS))
        self._free_offsets: list[int] = []
        # The gates that have yet to read each value, the next one last.
        self._readers: defaultdict[int, list[float]] = defaultdict(lambda: [math.inf])
        for position in reversed(range(len(circuit.gates))):
            for value in circuit.gates[position].inputs:
                self._readers[value].append(position)

    def write(self, position: int, gate: Gate) -> None:
        """vpternlog overwrites its first operand, and only its third may be in memory."""
        readers, registers = self._readers, self._registers

        def cost_of_overwriting(value: int) -> int:
            return (0 if len(readers[value]) == 2 else 2) if value in registers else 1

        first = min(gate.inputs, key=cost_of_overwriting)
        others = sorted((v for v in gate.inputs if v != first), key=lambda value: value not in registers)
        for value in gate.inputs:
            if readers[value][-2] <= position + SOON or (len(others) == 2 and value == others[0]):
                self._load(value)
        if cost_of_overwriting(first) == 0:
            target = registers.pop(first)
        else:
            target = self._take_register()
            self.lines.append(f"vmovdqu64 {self._place(first)}, %zmm{target}")
        third, second = [*map(self._place, reversed(others)), f"%zmm{target}", f"%zmm{target}"][:2]
        columns = dict(zip(reversed(others), INPUT_TRUTHS, strict=False)) | {first: INPUT_TRUTHS[2]}
        truth = composed(gate.truth, *[*(columns[value] for value in gate.inputs), 0, 0][:3])
        self.lines.append(f"vpternlogd $${truth}, {third}, {second}, %zmm{target}")
        for value in gate.inputs:
            readers[value].pop()
            if len(readers[value]) == 1:
                self._forget(value)
        if gate.result in self._outputs:  # no gate reads one
            self.lines.append(f"vmovdqu64 %zmm{target}, {self._outputs[gate.result]}($0)")
            self._free_registers.append(target)
        else:
            registers[gate.result] = target

    def _place(self, value: int) -> str:
        return f"%zmm{self._registers[value]}" if value in self._registers else f"{self._offsets[value]}($0)"

    def _load(self, value: int) -> None:
        if value not in self._registers:
            register = self._take_register()
            self.lines.append(f"vmovdqu64 {self._place(value)}, %zmm{register}")
            self._registers[value] = register

    def _take_register(self) -> int:
        if self._free_registers:
            return self._free_registers.pop()
        readers = self._readers
        value = max(self._registers, key=lambda value: readers[value][-1])
        register = self._registers.pop(value)
        if value not in self._offsets:
            if not self._free_offsets:
                self._free_offsets.append(self.plane_bytes)
                self.plane_bytes += VECTOR_BYTES
            self._offsets[value] = self._free_offsets.pop()
            self.lines.append(f"vmovdqu64 %zmm{register}, {self._offsets[value]}($0)")
        return register

    def _forget(self, value: int) -> None:
        if value in self._registers:
            self._free_registers.append(self._registers.pop(value))
        if (offset := self._offsets.pop(value, 0)) >= self._first_spare:
            self._free_offsets.append(offset)
