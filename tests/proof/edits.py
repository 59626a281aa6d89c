"""Random slips of the hand in exported Verilog and VHDL."""

import difflib
import random
import re

import numpy as np

from qednet._support.errors import QedError
from qednet.backends.hdl.folder import read_ports
from qednet.model import SampleType
from qednet.model.front_end import (
    Comparator,
    Counter,
    Delay,
    Extreme,
    Filter,
    FrontEnd,
    Hold,
    Leak,
    Pattern,
    Tap,
)
from qednet.verify.toolchain.proving import prove
from qednet.verify.toolchain.simulation import simulate
from tests.hdl_tools import write
from tests.random_front_ends import random_stream_model
from tests.random_nets import all_codes, random_net

NET = random_net(4, "vote", field_bits=[3, 3, 2], n_units=4, n_experts=3, n_classes=3)
_SIGNALS = (
    Comparator((Tap(0),), 0),
    Delay(signal=2),
    Pattern((2, 3), (0, 1, 1, 0)),
    Counter(8, signal=4),
    Leak(2, signal=1),
    Filter((Tap(0), Tap(6, -1, 2))),
    Extreme(4, signal=7),
    Hold(2, 2, -1, signal=8),
)
STREAM = random_stream_model(
    0, front_end=FrontEnd(14, 8, (SampleType(3, True), SampleType(2)), _SIGNALS, (5, 6, 8, 9))
)
DESIGNS = {
    "pipelined": {"pipeline": 2, "scores": True},
    "threshold": {"style": "threshold"},
    "raw": {"raw_width": 3, "pipeline": 1},
    "stream": {"pipeline": 1, "scores": True},
}

TOKEN = re.compile(r"""\d+'s?[bdh]\w+|x?"\w*"|'.'|\w+|\??[<>=!/:]=|=>|<<|>>>?|&&|\|\||\S""")

# Each is a set of tokens that may be typed for one another.
ALIKE = {
    "verilog": [
        "<= =", "+ - * / %", "& | ^ && ||", "< > >= == != ===", "<< >> >>>", "~ ! -", "wire reg tri",
        "posedge negedge", "input output inout", "localparam parameter", "$signed $unsigned",
        "clk rst x_valid",
    ],
    "vhdl": [
        "<= :=", "+ - * & /", "and or xor xnor", "= /= ?= ?< ?> ?>= >=", "downto to", "signed unsigned",
        "rising_edge falling_edge", "in out inout buffer", "signal constant variable", "clk rst x_valid all",
        "'0' '1' 'X' 'Z' 'H' 'L' '-'", "shift_left shift_right rotate_right", "natural positive integer",
    ],
}  # fmt: skip

# Patterns, and what each may become.
REWRITES = {
    "verilog": [
        (r"assign (\w+) =", [r"assign #1 \1 =", r"assign #20 \1 =", r"assign (weak0, weak1) \1 ="]),
        (r"<= ", ["<= #1 ", "<= #20 ", "= ", "<= ~"]),
        (r"posedge clk", ["clk", "*", "posedge clk or posedge rst", "posedge (~clk)", "posedge clk or rst"]),
        (r"(reg [^;]*);", [r"\1 = 0;", r"\1 = 1'bx;"]),
        (r"\d+'b\d+", ["1'bx", "1'bz", "0"]),
        (
            r"wire (\[\d+:0\]) (\w+) = ([^;]*?(\w+)(\[[\d:]+\])?\}?);",
            [
                r"wire \1 \2; assign \2 = \3;",
                r"wire \1 \2 = (\3) ^ 1'b0;",
                r"reg \1 \2; always @* \2 = \3;",
                r"reg \1 \2; always @* \2 <= \3;",
                r"reg \1 \2; always @(\4) \2 = \3;",
                r"reg \1 \2; always @* if (\4) \2 = \3;",
                r"reg \1 \2; always @* if (\4) begin if (\2) \2 = 0; \2 = \3; end else \2 = \3;",
                r"reg \1 \2, t; always @* begin t = \3; \2 = t; end",
                r"reg \1 \2, t; always @* begin \2 = t; t = \3; end",
                r"reg \1 \2; initial \2 = \3;",
                r"function \1 f(input a); f = \3; endfunction wire \1 \2 = f(1'b0);",
                r"function \1 f(input \1 a); f = a; endfunction wire \1 \2 = f(\3);",
                r"wire \1 u; wire \1 \2 = \3 ^ u ^ u;",
            ],
        ),
        (
            r"(?m)^ +(assign|wire|\w+ <=).*;$",
            [
                "// synthesis translate_off\n\\g<0>\n// synthesis translate_on",
                "\\g<0>\n// synopsys translate_off\nassign y = 0;\n// synopsys translate_on",
                "`ifdef SYNTHESIS\n\\g<0>\n`endif",
                "// a note\n\\g<0> /* and\nanother */",
            ],
        ),
    ],
    "vhdl": [
        (r"(<= [^;]*);", [r"\1 after 1 ns;", r"\1 after 30 ns;"]),
        (r"process \(clk\)", ["process (all)", "process (rst)", "process (clk, rst)", "process"]),
        (r"rising_edge\(clk\)", ["clk = '1'", "clk'event and clk = '1'", "clk'event"]),
        (r"(signal \w+ : std_logic);", [r"\1 := '1';", r"\1 := 'H';"]),
        (r"(?s)\nbegin\n(.*?)\(clk\)(.*?)\(clk\)", [r"signal c : std_logic; begin c <= clk;\1(c)\2(c)"]),
        (
            r"(?m)^    (\w+) <= ([^;]*?(\w+)(\([^()]+\))?);",
            [
                r"process (all) begin \1 <= \2; end process;",
                r"process (\3) begin \1 <= \2; end process;",
                r"process begin \1 <= \2; wait; end process;",
                r"\g<0> process (all) begin if false then \1 <= \2; end if; end process;",
                r"\1 <= \2 when unsigned(x) /= 1025 else not (\2);",
                r"\1 <= \2 when unsigned(x) < 1024 else not (\2);",
                r"\1 <= not (not (\2));",
                r"\1 <= \2 when x(0) = '1' else \2;",
                r"\g<0> assert x(0) = '1' severity failure;",
                "-- pragma translate_off\n\\g<0>\n-- pragma translate_on",
                "\\g<0>\n-- pragma translate_off\n\\1 <= not (\\2);\n-- pragma translate_on",
                "-- a note\n\\g<0>",
            ],
        ),
    ],
}

MUTATIONS = {
    "verilog": [
        (r"(?<='h)[0-9a-f]+(?=[0-9a-f];)", ["0"]),
        (r"[0-9a-f](?=;\n.*TABLE\[)", ["1", "2"]),
        (r"(?<='[bd])\d+", ["0", "1"]),
        (r"(?<=if \()\w+(?=\))", ["rst", "x_valid", "1'b1", r"\g<0> & ~window_valid", r"\g<0> | rst"]),
        (r"(?<=<= )(\w+)(?= \?)|\w+_d(?=;)", [r"~\g<0>", r"(\g<0> ^ window_valid)"]),
        (r"(?<=\[)[12](?=\][,}])", ["0"]),
    ],
    "vhdl": [
        (r'(?<=x")[0-9a-f]', ["1", "2"]),
        (r'(?<=")[01](?=[01]*")|(?<=\')[01](?=\')', ["0", "1"]),
        (r"(?<=if )[\w()]+ = '1'", ["rst = '1'", "x_valid = '1'", r"\g<0> or rst = '1'"]),
        (r"(?<=<= )\w+(?=;)", [r"not \g<0>"]),
        (r"(?<=\()[12](?=\) &)", ["0"]),
    ],
}


def outcomes(folder, design, language, count, seed):
    """The verdict on each of that many edits, with its diff. A proof is checked on every input.

    That of a stream is checked on the recordings of its bench.
    """
    write(folder, STREAM if design == "stream" else NET, language=language, **DESIGNS[design])
    rng, paths = random.Random(f"{design} {language} {seed}"), sorted(folder.glob("rtl/*"))
    rows = np.array(list(np.ndindex(8, 8, 8))) if design == "raw" else all_codes(NET)
    rows = np.random.default_rng(0).permutation(
        rows - 4 * read_ports(folder).raw.signed if design == "raw" else rows
    )
    rows = None if design == "stream" else rows
    favourite = next(folder.glob("rtl/net_front_end.*"), paths[0])
    assert prove(folder).proved and simulate(folder, rows).passed
    for _ in range(count):
        path = rng.choice([*paths, *[favourite] * len(paths)])
        text = path.read_text()
        is_subtle = design == "stream" and rng.random() < 0.7
        path.write_text(new := (mutated if is_subtle else edited)(text, language, rng))
        verdict = "error"
        try:
            verdict = prove(folder, 60).verdict
            if verdict == "proved":
                verdict = "falsely proved"
                verdict = "proved" if simulate(folder, rows, timeout=60).passed else verdict
        except QedError:
            pass
        yield (
            verdict,
            "\n".join(difflib.unified_diff(text.split("\n"), new.split("\n"), path.name, n=0, lineterm="")),
        )
        path.write_text(text)


def edited(text, language, rng):
    """The text with one edit. `rng` is a `random.Random`."""
    code = re.sub(r"(?m)^\s*(//|--).*", lambda comment: re.sub(".", " ", comment[0]), text)
    while True:
        new = rng.choice([_token, _token, _line, _rewrite])(text, code, language, rng)
        if new != text:
            return new


def mutated(text, language, rng):
    """The text with an edit that leaves it well formed, so that the provers must judge it."""
    changes = [
        (found, result)
        for pattern, results in MUTATIONS[language]
        for found in re.finditer(pattern, text)
        if not re.search("//|--", text[text.rfind("\n", 0, found.start()) + 1 : found.start()])
        for result in results
        if found.expand(result) != found[0]
    ]
    if not changes:
        return edited(text, language, rng)
    found, result = rng.choice(changes)
    return text[: found.start()] + found.expand(result) + text[found.end() :]


def _token(text, code, language, rng):
    tokens = list(TOKEN.finditer(code))
    kinds = [group.split() for group in ALIKE[language]]
    kind = rng.choice(["alike", "alike", "number", "number", "name", "drop", "repeat"])
    if kind == "alike":
        group = rng.choice(kinds)
        token, new = rng.choice([t for t in tokens if t[0] in group] or tokens), rng.choice(group)
    elif kind == "number":
        token = rng.choice(list(re.finditer(r"\b\d+", code)))
        new = str(rng.choice([int(token[0]) + 1, abs(int(token[0]) - 1), 0, 2 * int(token[0])]))
    elif kind == "name":
        names = [t for t in tokens if re.fullmatch(r"[a-z]\w*(\d|_\w+)|[a-z]|[A-Z_]+", t[0])]
        token, new = rng.choice(names), rng.choice(names)[0]
    else:
        token = rng.choice(tokens)
        new = "" if kind == "drop" else f"{token[0]} {token[0]}"
    return text[: token.start()] + new + text[token.end() :]


def _line(text, code, language, rng):
    lines = text.split("\n")
    places = [i for i, line in enumerate(code.split("\n")) if line.strip()]
    at = rng.randrange(len(places))
    line, near = lines[places[at]], places[min(len(places) - 1, at + rng.randint(1, 4))]
    kind = rng.choice(["drop", "repeat", "swap", "move"])
    lines[places[at]] = {"repeat": f"{line}\n{line}", "swap": lines[near]}.get(kind, "")
    if kind in ("swap", "move"):
        lines[near] = line if kind == "swap" else f"{lines[near]}\n{line}"
    return "\n".join(lines)


def _rewrite(text, code, language, rng):
    pattern, results = rng.choice([(p, r) for p, r in REWRITES[language] for _ in r])
    if not (found := list(re.finditer(pattern, text))):
        return text
    match = rng.choice(found)
    return text[: match.start()] + match.expand(rng.choice(results)) + text[match.end() :]
