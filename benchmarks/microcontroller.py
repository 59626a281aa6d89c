"""The C header on an ATmega328P under simavr: its answers, flash, RAM and time.

Run: python benchmarks/microcontroller.py MODEL DATA.npz [MODEL DATA.npz ...]
It needs Debian's gcc-avr, avr-libc and simavr.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np

from qednet.backends.c.header import c_header
from qednet.backends.engine.front_end import samples_of
from qednet.model import Model, oracle, stream_oracle
from qednet.model.storage import read_model

COMPILE = "avr-gcc -mmcu=atmega328p -std=c99 -pedantic -Os -Wall -Wextra -Werror"
ROW_BYTES = 8_000  # of flash, for the rows of one run

# The free RAM is painted, so the deepest byte that has changed shows how far the stack went.
_FIRMWARE = Template(r"""
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include "net.h"

extern uint8_t __heap_start;
static const $kind rows[][NET_INPUTS] PROGMEM = {$rows};
$state

static void send(uint8_t byte) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = byte; }
static void report(uint16_t number)
{
    for (int shift = 12; shift >= 0; shift -= 4) send('a' + (number >> shift & 15));
}

/* Never inlined, so that all of its frame lies below main's. */
__attribute__((noinline, noclone)) int answer(const $kind *row) { (void)row; return $call; }

int main(void)
{
    $kind row[NET_INPUTS];
    UCSR0B = _BV(TXEN0);
    TCCR1B = _BV(CS11) | _BV(CS10);
    $reset
    for (unsigned i = 0; i < sizeof rows / sizeof *rows; i++) {
        memcpy_P(row, rows[i], sizeof row);
        const uint8_t paint = i % 2 ? 0x5a : 0xa5;
        volatile uint8_t *const top = (uint8_t *)SP, *deepest = &__heap_start;
        for (volatile uint8_t *free = deepest; free <= top; free++) *free = paint;
        TCNT1 = 0;
        const int answered = answer(row);
        const uint16_t ticks = TCNT1;
        while (*deepest == paint) deepest++;
        send('<'); report(answered); report(top - deepest + 1); report(ticks); send('>'); send('\n');
    }
    cli();
    sleep_mode();
}
""")
_CYCLES_A_TICK = 64


class Run(NamedTuple):
    answers: list[int]
    flash: int  # bytes, beyond those of the same firmware without the call
    ram: int  # bytes: the static data and the deepest stack, but not the caller's row
    cycles: float  # the mean for a row
    symbols: set[str]
    most_cycles: int


def run(model: Model, rows: np.ndarray, kind: str, call: str, folder: Path) -> Run:
    """`call` is a C expression on `row`, an array of `kind`. The header's name is net.

    For a stream's model the rows are one recording, and the call can also read `stream`.
    """

    def tool(*command: str) -> str:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120, errors="replace")
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def sizes(expression: str, has_state: bool = False) -> np.ndarray:
        state, reset = ("net_stream_t stream;", "net_reset(&stream);") if has_state else ("", "")
        firmware = _FIRMWARE.substitute(kind=kind, rows=values, call=expression, state=state, reset=reset)
        (folder / "main.c").write_text(firmware)
        tool(*COMPILE.split(), "main.c", "-o", "main.elf")
        text, data, bss = map(int, tool("avr-size", "main.elf").splitlines()[1].split()[:3])
        return np.array([text + data, data + bss])

    literal = float.hex if rows.dtype.kind == "f" else str
    values = ",\n".join("{" + ", ".join(map(literal, row)) + "}" for row in rows.tolist())
    values = values.replace("inf", "__builtin_inf()").replace("nan", '__builtin_nan("")')
    (folder / "net.h").write_text(c_header(model, "net"), "ascii")
    without = sizes("0")
    flash, static = (sizes(call, model.front_end is not None) - without).tolist()
    printed = tool("simavr", "-m", "atmega328p", "-f", "16000000", "main.elf")
    digits = str.maketrans("abcdefghijklmnop", "0123456789abcdef")
    records = "".join(re.findall(r"<([a-p]{12})>", printed)).translate(digits)
    answers, stack, ticks = np.frombuffer(bytes.fromhex(records), ">u2").reshape(-1, 3).T
    symbols = {line.split()[-1] for line in tool("avr-nm", "main.elf").splitlines()}
    cycles = _CYCLES_A_TICK * float(ticks.mean())
    return Run(
        answers.astype(np.int16).tolist(),
        flash,
        static + int(stack.max()),
        cycles,
        symbols,
        _CYCLES_A_TICK * int(ticks.max()),
    )


def run_stream(model: Model, samples: np.ndarray, folder: Path) -> Run:
    """Plays one recording (time, channels), and checks that each answer is the model's and comes on time."""
    front_end = model.front_end
    expected = np.full(len(samples), -1)
    rows = stream_oracle.features(front_end, samples)
    expected[front_end.window - 1 :: front_end.hop] = oracle.predict(model.net, rows)
    result = run(model, samples, "net_sample_t", "net_step(&stream, row)", folder)
    assert result.answers == expected.tolist(), "the chip and the model differ"
    return result


def print_stream(path: Path, model: Model, rows: np.ndarray) -> None:
    length = max(model.front_end.window, ROW_BYTES // rows[0].nbytes)
    with tempfile.TemporaryDirectory() as folder:
        result = run_stream(model, samples_of(model.front_end.channels, rows[:length]), Path(folder))
    time = f"{result.cycles / 16_000:.2f}, and {result.most_cycles / 16_000:.1f} at a window's end"
    print(f"| {path.stem} | a stream | {length} | {result.flash:,} | {result.ram} | {time} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path, metavar="MODEL DATA.npz")
    pairs = parser.parse_args().pairs
    print("| Model | Rows of | Rows | Flash | RAM | ms a row at 16 MHz |\n|---|---|--:|--:|--:|--:|")
    for path, data in zip(pairs[::2], pairs[1::2], strict=True):
        model, rows = read_model(path), np.load(data)["X_test"]
        if model.front_end:
            print_stream(path, model, rows)
            continue
        rows = rows.astype(np.float32).reshape(len(rows), -1)
        rows = rows[np.random.default_rng(0).permutation(len(rows))[: ROW_BYTES // rows[0].nbytes]]
        given, kind, call = rows, "float", "net_predict_float(row)"
        if model.net.samples:
            given, kind, call = (
                oracle.port_values(model.net, rows),
                "net_sample_t",
                "net_predict_samples(row)",
            )
        with tempfile.TemporaryDirectory() as folder:
            result = run(model, given, kind, call, Path(folder))
        if result.answers != oracle.predict(model.net, rows).tolist():
            raise SystemExit(f"the chip and the model differ for {path}")
        cells = f"{len(rows)} | {result.flash:,} | {result.ram} | {result.cycles / 16_000:.1f}"
        print(f"| {path.stem} | {'samples' if model.net.samples else kind} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
