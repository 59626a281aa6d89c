"""The values of the port x as text, without the oracle's Python integers."""

import numpy as np

from qednet.model import Net

_DIGITS = np.array(list("0123456789abcdef"))


def hex_words(net: Net, codes: np.ndarray) -> list[str]:
    """One word for each row of codes, all of the port's width."""
    n_digits = -(-net.input_width // 4)
    nibbles = np.zeros((n_digits, len(codes)), np.uint8)
    for field, lsb, column in zip(net.fields, net.field_lsbs, codes.T, strict=True):
        aligned = column << lsb % 4
        for digit in range(lsb // 4, (lsb + field.bits + 3) // 4):
            nibbles[digit] |= aligned.astype(np.uint8) & 15
            aligned >>= 4
    return _DIGITS.take(nibbles[::-1].T).view(f"U{n_digits}").ravel().tolist()
