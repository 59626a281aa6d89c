"""Simulates the and-inverter graph that Yosys makes of a bench's checker.

The WebAssembly build of Yosys has no `sim` command, so this is what runs Verilog with pip alone.
"""

import re
from collections import defaultdict
from itertools import islice

import numpy as np

from qednet._support.jit import kernel

# Gates to evaluate in one compiled call, during which no signal is heard.
_GATES_A_CALL = 2**26


def run_checker(aiger: str, vectors: list[int], clocks: int) -> dict[str, int]:
    """The value of each output of the checker once it is done, with this code in the role of bench.v.

    `aiger` is in the ASCII form, with symbols, and with each gate after those that it reads.
    """
    lines = iter(aiger.splitlines())
    variables, *counts = map(int, next(lines).split()[1:6])
    inputs, latches, outputs, gates = (
        [[int(literal) for literal in line.split()] for line in islice(lines, count)] for count in counts
    )

    ports: dict[str, dict[int, int]] = defaultdict(dict)
    for line in lines:
        if symbol := re.match(r"([io])(\d+) (\w+)(?:\[(\d+)\])?", line):
            kind, index, name, position = symbol.groups("0")
            ports[name][int(position)] = (inputs if kind == "i" else outputs)[int(index)][0]
    bits = {name: np.array([port[i] for i in range(len(port))]) for name, port in ports.items()}

    # Literal 2v is variable v and 2v + 1 its inverse. A latch with no initial value starts at random.
    values = np.random.default_rng(0).integers(2, size=variables + 1, dtype=np.uint8)
    values[0] = 0
    for latch, _, *initial in latches:
        if initial != [latch]:
            values[latch >> 1] = initial == [1]

    size = (max(len(bits["to_send"]), max(vectors).bit_length()) + 7) // 8
    packed = np.frombuffer(b"".join(vector.to_bytes(size, "little") for vector in vectors), np.uint8)
    circuit = (
        values,
        np.array(gates),
        np.array([latch[:2] for latch in latches]),
        packed.reshape(-1, size),
        np.stack([bits["sent"], bits["checked"]]),
        np.stack([bits["to_send"], bits["to_check"]]),
        bits["done"][0],
    )
    stretch = max(1, _GATES_A_CALL // len(gates))
    for elapsed in range(0, clocks, stretch):
        if _run(*circuit, min(stretch, clocks - elapsed)):
            break
    return {name: sum(int(_value(values, b)) << i for i, b in enumerate(port)) for name, port in bits.items()}


@kernel
def _value(values: np.ndarray, literal: int) -> int:
    return values[literal >> 1] ^ (literal & 1)


@kernel
def _run(
    values: np.ndarray,
    gates: np.ndarray,
    latches: np.ndarray,
    vectors: np.ndarray,
    addresses: np.ndarray,
    read_ports: np.ndarray,
    done: int,
    clocks: int,
) -> bool:
    """Tells whether the checker is done."""
    following = np.empty(len(latches), np.uint8)
    for _ in range(clocks):
        # The addresses come straight from latches, so they are known before any gate is.
        for port in range(len(read_ports)):
            row = 0
            for i, literal in enumerate(addresses[port]):
                row |= _value(values, literal) << i
            vector = vectors[min(row, len(vectors) - 1)]
            for i, literal in enumerate(read_ports[port]):
                values[literal >> 1] = vector[i >> 3] >> (i & 7) & 1
        for i in range(len(gates)):
            values[gates[i, 0] >> 1] = _value(values, gates[i, 1]) & _value(values, gates[i, 2])
        if _value(values, done):
            return True
        for i in range(len(latches)):
            following[i] = _value(values, latches[i, 1])
        for i in range(len(latches)):
            values[latches[i, 0] >> 1] = following[i]
    return False
