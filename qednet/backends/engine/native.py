"""Gates as machine code, for CPUs with AVX-512 or AVX2.

The interpreter spends most of a gate on loads and stores. Here planes stay in registers.
LLVM only assembles the text, since it takes about ten times as long to compile the same gates.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from functools import cache
from typing import ClassVar

import llvmlite.binding as llvm
from numba.core.registry import cpu_target

from qednet.backends.engine.layout import VECTOR_BYTES
from qednet.backends.engine.ternary import (
    AND,
    AND_NOT,
    INPUT_TRUTHS,
    OR,
    XOR,
    Circuit,
    Gate,
    composed,
    two_input_gates,
)

# A plane that is read again within this many gates is worth a register.
SOON = 16
# The next block is prefetched a line at a time between gates, since a burst would stall.
GATES_A_FETCH, MOST_FETCHES = 4, 256

# Operand 0 is the address of the planes, and 1 that of the next line to prefetch. The code runs once for
# each register's width of a plane.
_ROUTINE = """
define void @gates(i64 %planes, i64 %spans) {{
entry:
  %span = inttoptr i64 %spans to <2 x i64>*
  %ends = load <2 x i64>, <2 x i64>* %span, align 1
  %start = extractelement <2 x i64> %ends, i32 0
  br label %part
part:
  %done = phi i64 [0, %entry], [%next, %part]
  %line = phi i64 [%start, %entry], [%after, %part]
  %base = add i64 %planes, %done
  call void asm sideeffect "{code}", "r,r,{clobbered},~{{memory}}"(i64 %base, i64 %line)
  %after = add i64 %line, {fetched}
  %next = add i64 %done, {width}
  %more = icmp ult i64 %next, {plane}
  br i1 %more, label %part, label %end
end:
  %moved = insertelement <2 x i64> %ends, i64 %after, i32 0
  store <2 x i64> %moved, <2 x i64>* %span, align 1
  ret void
}}
"""


class _Writer(ABC):
    """Gives out the registers. If none is free, the value needed last spills, from `first_spare` on."""

    FEATURE: ClassVar[str]
    PREFIX: ClassVar[str]  # of the registers' names
    WIDTH: ClassVar[int]  # of a register, in bytes
    REGISTERS: ClassVar[int]

    def __init__(self, circuit: Circuit, first_spare: int) -> None:
        self.lines: list[str] = []
        self.plane_bytes = self._first_spare = first_spare
        self.gates, self._outputs = circuit.gates, circuit.outputs
        self._offsets = dict(circuit.inputs)  # of the values that are in memory
        self._registers: dict[int, int] = {}  # of the values that are in one
        self._free_registers = list(range(self.REGISTERS))
        self._free_offsets: list[int] = []
        # The gates that have yet to read each value, the next one last.
        self._readers: defaultdict[int, list[float]] = defaultdict(lambda: [math.inf])
        for position in reversed(range(len(circuit.gates))):
            for value in circuit.gates[position].inputs:
                self._readers[value].append(position)

    def write(self, position: int, gate: Gate) -> None:
        target = self._compute(position, gate)
        for value in gate.inputs:
            self._readers[value].pop()
            if len(self._readers[value]) == 1:
                self._forget(value)
        if gate.result in self._outputs:  # no gate reads one
            self._move(self._name(target), f"{self._outputs[gate.result]}($0)")
            self._free_registers.append(target)
        else:
            self._registers[gate.result] = target

    @abstractmethod
    def _compute(self, position: int, gate: Gate) -> int:
        """Writes the gate's instructions, and gives the register of its result."""

    def _name(self, register: int) -> str:
        return f"%{self.PREFIX}{register}"

    def _move(self, source: str, target: str) -> None:
        self.lines.append(f"vmovups {source}, {target}")

    def _place(self, value: int) -> str:
        return (
            self._name(self._registers[value]) if value in self._registers else f"{self._offsets[value]}($0)"
        )

    def _load(self, value: int) -> None:
        if value not in self._registers:
            register = self._take_register()
            self._move(self._place(value), self._name(register))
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
            self._move(self._name(register), self._place(value))
        return register

    def _forget(self, value: int) -> None:
        if value in self._registers:
            self._free_registers.append(self._registers.pop(value))
        if (offset := self._offsets.pop(value, 0)) >= self._first_spare:
            self._free_offsets.append(offset)


class Avx512(_Writer):
    FEATURE, PREFIX, WIDTH, REGISTERS = "+avx512f", "zmm", 64, 32

    def _compute(self, position: int, gate: Gate) -> int:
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
            self._move(self._place(first), self._name(target))
        third, second = [*map(self._place, reversed(others)), f"%zmm{target}", f"%zmm{target}"][:2]
        columns = dict(zip(reversed(others), INPUT_TRUTHS, strict=False)) | {first: INPUT_TRUTHS[2]}
        truth = composed(gate.truth, *[*(columns[value] for value in gate.inputs), 0, 0][:3])
        self.lines.append(f"vpternlogd $${truth}, {third}, {second}, %zmm{target}")
        return target


class Avx2(_Writer):
    FEATURE, PREFIX, WIDTH, REGISTERS = "+avx2", "ymm", 32, 16
    _MNEMONICS: ClassVar = {AND: "vpand", OR: "vpor", XOR: "vpxor", AND_NOT: "vpandn"}

    def __init__(self, circuit: Circuit, first_spare: int) -> None:
        super().__init__(two_input_gates(circuit), first_spare)

    def _compute(self, position: int, gate: Gate) -> int:
        """Only the second operand may be in memory. The result may take the register of either."""
        first, second = gate.inputs
        if gate.truth != AND_NOT and second in self._registers:
            first, second = second, first
        self._load(first)
        if self._readers[second][-2] <= position + SOON:
            self._load(second)
        dying = [
            value for value in gate.inputs if len(self._readers[value]) == 2 and value in self._registers
        ]
        operands = f"{self._place(second)}, {self._place(first)}"
        target = self._registers.pop(dying[0]) if dying else self._take_register()
        self.lines.append(f"{self._MNEMONICS[gate.truth]} {operands}, {self._name(target)}")
        return target


@cache
def instruction_set() -> type[_Writer] | None:
    """By the CPU that Numba compiles for, so that NUMBA_CPU_NAME holds here too."""
    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    if Avx512.FEATURE in features.split(","):
        return Avx512
    # A CPU that is given by name lists no features.
    if not features and name != "generic":
        features = llvm.get_host_cpu_features().flatten()
    return Avx2 if Avx2.FEATURE in features.split(",") else None


class Routine:
    """Its code is at `address` for as long as it lives."""

    def __init__(self, writer: _Writer) -> None:
        fetches = min(MOST_FETCHES * writer.WIDTH // VECTOR_BYTES, len(writer.gates) // GATES_A_FETCH)
        fetched_at = {len(writer.gates) * i // fetches: i * VECTOR_BYTES for i in range(fetches)}
        for position, gate in enumerate(writer.gates):
            writer.write(position, gate)
            if position in fetched_at:
                writer.lines.append(f"prefetcht1 {fetched_at[position]}($1)")
        self.plane_bytes = writer.plane_bytes
        module = _ROUTINE.format(
            # Without vzeroupper, older vector code that runs next may be slowed.
            code="\\0A".join([*writer.lines, "vzeroupper"]),
            clobbered=",".join(f"~{{{writer.PREFIX}{register}}}" for register in range(writer.REGISTERS)),
            fetched=fetches * VECTOR_BYTES,
            width=writer.WIDTH,
            plane=VECTOR_BYTES,
        )
        llvm.initialize_native_asmparser()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            features=writer.FEATURE, opt=0, jit=True
        )
        self._code = llvm.create_mcjit_compiler(llvm.parse_assembly(module), machine)
        self._code.finalize_object()
        self.address: int = self._code.get_function_address("gates")
