"""The values of the input port as text, without the oracle's Python integers."""

import numpy as np

from qednet.model import Net

_DIGITS = np.array(list("0123456789abcdef"))


def hex_words(net: Net, values: np.ndarray) -> list[str]:
    """One word for each row of the port's values, all of the port's width."""
    n_digits = -(-net.input_width // 4)
    nibbles = np.zeros((n_digits, len(values)), np.uint8)
    for value, lsb, column in zip(net.port_types, net.port_lsbs, values.T, strict=True):
        aligned = (column & (1 << value.width) - 1) << lsb % 4
        for digit in range(lsb // 4, (lsb + value.width + 3) // 4):
            nibbles[digit] |= aligned.astype(np.uint8) & 15
            aligned >>= 4
    return _DIGITS.take(nibbles[::-1].T).view(f"U{n_digits}").ravel().tolist()
