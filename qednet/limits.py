"""The stated limits on a model. They keep every sum within 64 bits and every table within memory."""

MAX_FEATURES = 65_536
MAX_CLASSES = 1_024
MAX_INPUT_BITS = 16
MAX_WEIGHT_BITS = 16
MAX_SHIFT = 960
MAX_OFFSET = 2**62
MAX_THRESHOLD = 2**50
MAX_UNITS = 65_536
MAX_EXPERTS = 65_536
MAX_DENSE_INPUTS = 16
MAX_SPARSE_NODES = 8_192
MAX_BOSS_CELLS = 2**16
MAX_VOTE = 255
MAX_BIAS = 2**31
MAX_MODEL_BYTES = 256 * 2**20

# Training a single QED net.
MAX_AUTO_Q_NODES = 10
MAX_CELL_COUNTS = 2**22  # cells times classes
MAX_SEARCHED_FEATURES = 1_024  # past this, the net reads those whose class means differ most
MAX_CLUSTERS = 4_096  # over all classes
