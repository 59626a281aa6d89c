"""What the kernels and the code that feeds them agree on.

A block of 512 rows is held as 8 groups of 64. One byte of a code takes a vector of 64 bytes in each group.
From the Q-layer on, a signal is a *plane*: one vector in which bit g of byte i belongs to row i of group g.
"""

VECTOR_BYTES = 64
GROUPS = 8
BLOCK_ROWS = GROUPS * VECTOR_BYTES

# A program is 32-bit words: how many bytes its planes need, then instructions. Planes and code bytes are
# named by their offsets. A "long" takes two words.
MUX = 0  # result, select, when low, when high
MUX16 = 1  # result, 4 selects from the lowest, 16 choices
ADD = 2  # sum, carry, 3 addends
# term count, test count, long bias, terms (code byte, shift, mask, weight), tests (result, flip, long limit).
# The bias makes every sum fit in that many bits without a sign.
SUM8, SUM16, SUM32, SUM64 = 3, 4, 5, 6
# These two write the output and end the program.
LOOKUP = 7  # plane count, the planes of an index from the lowest bit, a long for each index
COPY_CODES = 8  # field count, fields (low code byte, high code byte or -1)

# Every program finds constants in its first two planes.
ZERO_PLANE, ONE_PLANE = 0, 1
