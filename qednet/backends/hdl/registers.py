"""The AXI4-Lite register map, which the wrapper, its bench, its C header and the manifest all follow."""

from typing import Any, Literal, NamedTuple

from qednet.backends.hdl.load_file import WORD_BITS
from qednet.model import Net

_WORD_BYTES = WORD_BITS // 8
# These are the same in every design. THRESHOLD has room for two words.
_DIGEST, _CLASS, _THRESHOLD, _ROW = 0x00, 0x04, 0x08, 0x10
# Besides the core's stages: a clock to see that the result is there, one to take the address, one to answer.
_READ_CLOCKS = 3


class BusWord(NamedTuple):
    """One word on the bus, whose low `bits` bits are those of a signal from `lsb` up."""

    address: int
    signal: str
    lsb: int
    bits: int

    @property
    def number(self) -> int:
        return self.address // _WORD_BYTES

    @property
    def lanes(self) -> list[tuple[int, int]]:
        """For each byte that holds any of it, the place in the word and the width."""
        return [(low, min(8, self.bits - low)) for low in range(0, self.bits, 8)]


class Register(NamedTuple):
    """`values` numbers of `bits` bits. Each starts on a new word, and has its lowest word first."""

    name: str
    address: int
    access: Literal["read", "write", "read/write"]
    signal: str  # in the wrapper, where the numbers lie side by side
    bits: int
    values: int = 1

    @property
    def words(self) -> list[BusWord]:
        parts = [
            (value * self.bits + low, min(WORD_BITS, self.bits - low))
            for value in range(self.values)
            for low in range(0, self.bits, WORD_BITS)
        ]
        return [BusWord(self.address + i * _WORD_BYTES, self.signal, *part) for i, part in enumerate(parts)]

    @property
    def end(self) -> int:
        return self.address + len(self.words) * _WORD_BYTES


class RegisterMap:
    def __init__(self, digest: str, net: Net, row_bits: int, score_bits: int, stages: int) -> None:
        """With no `score_bits`, there is no register of scores."""
        self.digest = digest[: WORD_BITS // 4]
        self.result = "NUMBER" if net.output_type else "CLASS"  # the register that holds y
        threshold_bits = net.threshold_type.width if net.threshold_type else 0
        # From the transfer of the last word written to that of the class, if the read is waiting.
        # A pipeline starts a clock later behind a threshold, which must be saturated first.
        self.latency = stages + _READ_CLOCKS + bool(stages and threshold_bits)
        whole_words = -(-threshold_bits // WORD_BITS) * WORD_BITS
        row = Register("ROW", _ROW, "write", "row", row_bits)
        scores = Register("SCORES", row.end, "read", "scores", score_bits, net.n_classes)
        loads = bool(net.reloadable)
        registers = [
            Register("DIGEST", _DIGEST, "read", "digest", WORD_BITS),
            Register(self.result, _CLASS, "read", "y", net.output_width),
            Register("THRESHOLD", _THRESHOLD, "read/write", "setting", whole_words),
            row,
            scores,
            Register("LOADING", scores.end, "read/write", "load_open", loads),
            Register("LOAD", scores.end + _WORD_BYTES, "write", "load_word", WORD_BITS * loads),
        ]
        self.named = {register.name: register for register in registers if register.bits}
        self.address_width = (max(register.end for register in self.named.values()) - 1).bit_length()

    def words(self, *names: str) -> list[BusWord]:
        """Those of these registers that the design has."""
        return [word for name in names if name in self.named for word in self.named[name].words]

    def words_to(self, action: str) -> list[BusWord]:
        return self.words(*(name for name, register in self.named.items() if action in register.access))

    def manifest(self) -> dict[str, Any]:
        return {
            "address_width": self.address_width,
            "latency": self.latency,
            "digest": int(self.digest, 16),
            "map": {
                name: {"address": r.address, "words": len(r.words), "access": r.access}
                for name, r in self.named.items()
            },
        }
