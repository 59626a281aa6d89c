"""Compiles C headers into one program, and runs it."""

import subprocess

import numpy as np

from qednet.backends.c.header import c_header
from tests.hdl_tools import need

STRICT = "-pedantic-errors -Wall -Wextra -Wconversion -Wsign-conversion -Wshadow -Wcast-qual -Wundef -Werror"
CHECKED = "-std=c99 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"


def run_c(folder, models, body, given=b"", flags=CHECKED, compiler="cc"):
    """The headers are named m0, m1 and so on, and `body` is that of main. Returns what it printed."""
    need(compiler)
    for i, model in enumerate(models):
        (folder / f"m{i}.h").write_text(c_header(model, f"m{i}"), "ascii")
    includes = "".join(f'#include "m{i}.h"\n' for i in range(len(models)))
    (folder / "main.c").write_text(f"{includes}#include <stdio.h>\nint main(void) {{ {body} return 0; }}\n")
    subprocess.run([compiler, *STRICT.split(), *flags.split(), "main.c"], cwd=folder, check=True)
    return subprocess.check_output([folder / "a.out"], input=given, env={"ASAN_OPTIONS": "detect_leaks=0"})


class Program:
    """Gathers checks on many models, since one run of the compiler is far quicker than many."""

    def __init__(self):
        self._models, self._loops, self._given, self._expected = [], [], [], []

    def expect(self, model, kind, rows, statements, expected):
        """For each `row` of that C type, the statements must PUT that row of `expected`.

        In them and in the type, net_ and NET_ stand for the model's own prefixes.
        """
        if not self._models or self._models[-1] is not model:
            self._models.append(model)
        name = f"m{len(self._models) - 1}_"
        is_real = kind in ("double", "float")
        loop = f"""for (int n = 0; n < {len(rows)}; n++) {{
            {kind} row[NET_INPUTS];
            uint16_t codes[NET_CODES];
            for (int i = 0; i < NET_INPUTS; i++) {{
                {"double" if is_real else "int64_t"} value;
                if (!fread(&value, sizeof value, 1, stdin)) return 1;
                row[i] = ({kind})value;
            }}
            (void)codes;
            {statements}
        }}\n"""
        self._loops.append(loop.replace("net_", name).replace("NET_", name.upper()))
        self._given.append(np.asarray(rows, np.float64 if is_real else np.int64).tobytes())
        self._expected.append(np.asarray(expected, np.int64).ravel())

    def check(self, folder, **options):
        put = "\n#define PUT(value) { const int64_t put = (value); fwrite(&put, sizeof put, 1, stdout); }\n"
        printed = run_c(folder, self._models, put + "".join(self._loops), b"".join(self._given), **options)
        ends = np.cumsum([len(expected) for expected in self._expected])
        assert len(printed) == 8 * ends[-1]
        parts = np.split(np.frombuffer(printed, np.int64), ends[:-1])
        for loop, part, expected in zip(self._loops, parts, self._expected, strict=True):
            np.testing.assert_array_equal(part, expected, loop)
