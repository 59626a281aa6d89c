"""What the kernels and the code that feeds them agree on.

A block of 512 rows is held as 8 groups of 64. One byte of a code takes a vector of 64 bytes in each group.
From the Q-layer on, a signal is a *plane*: one vector in which bit g of byte i belongs to row i of group g.
"""

import numpy as np

VECTOR_BYTES = 64
TILE = 16  # lanes of 32 bits in a vector
GROUPS = 8
BLOCK_ROWS = GROUPS * VECTOR_BYTES

# Where each row of a block lies among the code bytes, if it was encoded in tiles or by columns.
_ROWS = np.arange(BLOCK_ROWS, dtype=np.uint16)
TILE_PLACES = _ROWS % GROUPS * VECTOR_BYTES + _ROWS // GROUPS
COLUMN_PLACES = _ROWS // VECTOR_BYTES * VECTOR_BYTES + _ROWS % TILE * 4 + _ROWS // TILE % 4

# A program is 32-bit words: how many bytes its planes need, how many an answer takes, then runs. A run is
# an operation, a count, and that many instructions, since a jump for each would cost more than most of them
# do. Planes and code bytes are named by their offsets. A "long" takes two words.
WORD = 4
PLANE_BYTES, ANSWER_SIZE, FIRST_RUN = range(3)
ANSWER_SIZES = (1, 4, 8)  # of LOOKUP. NUMBERS writes 2 or 8 bytes.
# Sums are: term count, test count, long bias, terms (code byte, shift, mask, weight), tests (result, flip,
# long limit). The bias makes the sum fit that many bits without a sign. COMPARE's sum is one plain byte.
COMPARE, SUM8, SUM16, SUM32, SUM64 = range(5)
SLICE = 5  # a result for each bit from the lowest, code byte
TABLES = 6  # 2 inputs, count, tables (result, 4 selects, 16 bytes that each choose a function of the inputs)
MUX = 7  # result, select, when low, when high
ADD = 8  # sum, carry, 3 addends
NATIVE = 9  # a long: the address of machine code, which takes the planes and the spans to prefetch
# These two write the output and end the program.
LOOKUP = 10  # one plane of an index, from its lowest bit. A long for each index follows the run.
NUMBERS = 11  # plane count, a long to add, then the planes of a number from its lowest bit

# A byte of TABLES is a truth table of 4 bits times this, so that one scaled address finds its function.
TRUTH_SCALE = 8

# Every program finds constants in its first two planes.
ZERO_PLANE, ONE_PLANE = 0, 1
