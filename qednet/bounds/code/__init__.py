"""The prefix-free code whose length the Occam bound pays for.

The code is fixed before any row is seen: every probability starts from a constant and adapts only to what
has been coded so far. It holds all that decides, and nothing else, so a decoded model gives the same label
to every row of the user's table, but has no column names and no evidence, and may list its parts in
another order.
"""

from qednet.bounds.code.reader import decode_model
from qednet.bounds.code.writer import encode_model

__all__ = ["decode_model", "encode_model"]
