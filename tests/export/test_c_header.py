import itertools
import subprocess

import numpy as np

from qednet.export.c_header import c_header
from qednet.model import Column, Columns, Direct, Expert, Field, Model, Net, Term, Unit, Vote, oracle
from tests.hdl_tools import need
from tests.random_nets import SHAPES, all_codes, as_model, random_net, rows_for

FLAGS = "-std=c99 -pedantic -O1 -Wall -Wextra -Werror -fsanitize=undefined,float-cast-overflow"


def run_c(folder, models, body, given=b""):
    """Compiles the models, as m0, m1 and so on, into one program with this main, and returns its output."""
    need("cc")
    for i, model in enumerate(models):
        (folder / f"m{i}.h").write_text(c_header(model, f"m{i}"), "ascii")
    includes = "".join(f'#include "m{i}.h"\n' for i in range(len(models)))
    (folder / "main.c").write_text(f"{includes}#include <stdio.h>\nint main(void) {{ {body} return 0; }}\n")
    subprocess.run(["cc", *FLAGS.split(), "-fno-sanitize-recover=all", "main.c"], cwd=folder, check=True)
    return subprocess.check_output([folder / "a.out"], input=given)


def test_equals_the_oracle_on_every_input(tmp_path):
    nets = [random_net(seed, shape) for shape in SHAPES for seed in range(5)]
    nets.append(random_net(0, "dense", n_units=8, n_classes=257))
    tables = [rows_for(net, all_codes(net)) for net in nets]
    byte = (Field(0, 8, 0, 0),)
    nets += [
        Net(2, 4, (), (), (Expert((), (1,)),), Direct()),
        Net(1, 4, byte, (Unit((), 0),), (Expert((), (0,), ()),), Direct()),
        Net(3, 4, byte, (), (), Vote((), (0, 2**31, -(2**31)), (0, 1, 2))),
    ]
    tables += [np.zeros((1, 1))] * 3
    wide = tuple(Field(i, 16, 0, 0) for i in range(257))
    unit = Unit(tuple(Term(i, 2**15 - 1) for i in range(257)), 257 * (2**15 - 1) * (2**16 - 1))
    nets.append(Net(2, 16, wide, (unit,), (Expert((0,), (0, 1)),), Direct()))
    tables.append(np.array([[65535.0] * 257, [65534.0] + [1e30] * 256, [0.0] * 257]))

    cases = list(zip(nets, tables, strict=True))
    models = [Model(tuple(range(net.n_classes)), Columns.numeric(rows.shape[1]), net) for net, rows in cases]
    body = "".join(
        f"""for (int i = 0; i < {len(rows)}; i++) {{
            double row[M{i}_INPUTS];
            if (fread(row, sizeof row, 1, stdin)) printf("%d ", m{i}_predict(row));
        }}\n"""
        for i, rows in enumerate(tables)
    )
    printed = run_c(tmp_path, models, body, b"".join(rows.tobytes() for rows in tables))
    assert list(map(int, printed.split())) == [c for net, rows in cases for c in oracle.predict(net, rows)]


def test_both_encoders_are_exact_at_every_edge(tmp_path):
    shapes = itertools.product(
        [1, 7, 16], [-960, -70, -50, -2, 0, 3, 960], [-(2**62), -9, 0, 2**53 + 1, 2**62]
    )
    fields = tuple(Field(i, *shape) for i, shape in enumerate(shapes))
    net = Net(2, 4, fields, (), (Expert((), (1,)),), Direct())
    steps = np.array([-9, -8, -1, 0, 1, 5, 118, 119, 2**16, 2**53, 2**53 + 2, 2**62, -(2**62)], float)
    edges = np.concatenate([np.ldexp(steps, -shift) for shift in (-960, -50, -2, 0, 3, 960)])
    reals = np.concatenate(
        [edges, *(np.nextafter(edges, way) for way in (-np.inf, np.inf)), [np.inf, -np.inf]]
    )
    wholes = [int(step) + d for step in steps for d in (-1, 0, 1)] + [2**63 - 1, -(2**63), -36, -37, 475, 476]
    tables = [np.repeat(np.array(values)[:, None], len(fields), axis=1) for values in (reals, wholes)]
    body = "uint16_t codes[M0_CODES]; uint8_t x[M0_X_BYTES];" + "".join(
        f"""for (int i = 0; i < {len(rows)}; i++) {{
            {kind} row[M0_INPUTS];
            if (!fread(row, sizeof row, 1, stdin)) return 1;
            m0_{encode}(row, codes);
            m0_pack(codes, x);
            fwrite(x, sizeof x, 1, stdout);
        }}\n"""
        for kind, encode, rows in zip(
            ["double", "int64_t"], ["encode", "encode_integers"], tables, strict=True
        )
    )
    printed = run_c(tmp_path, [as_model(net)], body, b"".join(rows.tobytes() for rows in tables))
    words = [word for rows in tables for word in oracle.pack(net, oracle.encode(fields, rows))]
    assert printed == b"".join(word.to_bytes(net.input_width // 8, "little") for word in words)


def test_text_stays_text_and_missing_values_follow_the_model(tmp_path):
    labels = ("*/ #error", 'a"b\\', "two\nlines", "größe??/", "%s1")
    columns = Columns((Column("*/ x /*\n#error ??/", 0, fill=200.0), Column("ends in \\", 1)), 2, named=True)
    fields = (Field(0, 8, 0, 0), Field(1, 8, 0, 0))
    net = Net(5, 4, fields, (Unit((Term(0, 1),), 128),), (Expert((0,), (3, 4)),), Direct())
    body = """
        const double nan = __builtin_nan(""), filled[] = {nan, 0}, refused[] = {0, nan};
        for (int i = -1; i <= M0_CLASSES; i++) printf("%s|", m0_label(i) ? m0_label(i) : "none");
        printf("%d|%d", m0_predict(filled), m0_predict(refused));"""
    printed = run_c(tmp_path, [Model(labels, columns, net)], body).decode()
    assert printed.split("|") == ["none", *labels, "none", "4", "-1"]
