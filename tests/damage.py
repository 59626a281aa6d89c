"""Seeded damage to a file's bytes, for the property tests of its reader."""

_INSERTS = [
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"\t",
    b" ",
    b"\0",
    b"\xff",
    b"-",
    b".",
    b"e999",
    b"9" * 30,
    b"[",
    b"#",
]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at, span = int(rng.integers(len(data) + 1)), int(rng.choice([1, 1, 4, 40]))
        match rng.integers(6):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + span]
            case 2:
                data[at:at] = _INSERTS[rng.integers(len(_INSERTS))]
            case 3:
                data[at:at] = data[at : at + span]
            case _:
                data[at : at + span] = rng.bytes(span)
    return bytes(data)
