"""Loads a model into a reloadable design on a chip, through whatever reaches its registers or its pins."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Protocol

import msgspec

from qednet._support.errors import QedError, require
from qednet.backends.hdl.load_file import Layout, bits_of, read_load


class Bus(Protocol):
    """Words of 32 bits, at offsets in bytes from the design's base."""

    def read(self, offset: int, /) -> int: ...

    def write(self, offset: int, value: int, /) -> object: ...


class _Register(msgspec.Struct):
    address: int


class _Registers(msgspec.Struct):
    map: dict[str, _Register]


class _Loading(msgspec.Struct):
    wiring_id: int
    tables: int
    depth: int
    setting_bits: int


class _Manifest(msgspec.Struct):
    registers: _Registers | None
    loading: _Loading | None = None


class ChipLoader:
    """For the design in a folder, or for its manifest.json. It takes the load of any model of that wiring.

    A file is checked before any of it is sent, so a bad one raises QedError and leaves the chip as it was.
    """

    def __init__(self, design: str | PathLike[str]) -> None:
        path = Path(design, "manifest.json") if Path(design).is_dir() else Path(design)
        try:
            manifest = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Manifest)
        except (OSError, msgspec.DecodeError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise QedError(f"cannot read {path}: {cause}. Give the folder of a reloadable design.") from None
        if manifest.loading is None:
            raise QedError(f"the design of {path} is not reloadable. Build it with --reloadable.")
        self._layout, self._registers = Layout(*msgspec.structs.astuple(manifest.loading)), manifest.registers

    def words(self, file: str | PathLike[str]) -> list[int]:
        """Those of a NAME.load.hex, once they are checked. The second is the ID of its model."""
        return read_load(Path(file), self._layout)

    def running(self, bus: Bus) -> int | None:
        """The ID of the model that runs behind AXI4-Lite: the first 32 bits of its digest."""
        address = self._address("DIGEST")
        return bus.read(address) or None

    def load_registers(self, file: str | PathLike[str], bus: Bus) -> int:
        """Loads through AXI4-Lite, and returns the ID of the model."""
        words, loading, load = self.words(file), self._address("LOADING"), self._address("LOAD")
        bus.write(loading, 0)  # ends any load that was left open
        bus.write(loading, 1)
        for word in words:
            bus.write(load, word)
        bus.write(loading, 0)
        return _confirmed(self.running(bus), words)

    def load_port(
        self, file: str | PathLike[str], drive: Callable[[int, int, int], object], running: Callable[[], int]
    ) -> int:
        """Loads through the plain port, and returns the ID of the model.

        `drive` must give the chip one clock with these levels on load, load_valid and load_bit. `running`
        must return model_id if ready is high, and else 0.
        """
        words, idle = self.words(file), (0, 0, 0)
        for levels in (idle, *((1, 1, bit) for bit in bits_of(words)), idle, idle):
            drive(*levels)
        return _confirmed(running(), words)

    def _address(self, register: str) -> int:
        require(self._registers, "the design has no AXI4-Lite registers. Use load_port.")
        assert self._registers
        return self._registers.map[register].address


def _confirmed(running: int | None, words: list[int]) -> int:
    state = f"runs the model {running:08x}" if running else "now has no model"
    require(
        running == words[1],
        f"the chip refused the model {words[1]:08x}, and {state}. "
        "It holds another design, or the load was damaged on its way.",
    )
    return words[1]
