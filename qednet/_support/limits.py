"""The stated limits on a model. They keep every sum within 64 bits and every table within memory."""

MAX_FEATURES = 65_536
MAX_CLASSES = 1_024
MAX_INPUT_BITS = 16
DEFAULT_INPUT_BITS = 8
MAX_LEVEL_BITS = 52  # under a logarithm, so that a float holds the level exactly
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
MAX_SUM = 2**60  # of a net that gives a number
MAX_FRACTION = 16
MAX_TABLE_BITS = 24
MAX_MARGIN = 2**30  # of a net with the threshold port
MAX_EVIDENCE_VALUE = 1e100  # so that probabilities stay finite
MAX_MODEL_BYTES = 256 * 2**20

# A stream's front end.
MAX_WINDOW = 2**16
MAX_CHANNELS = 256
MAX_SIGNALS = 8_192
MAX_PATTERN_INPUTS = 6
MAX_TAPS = 16
MAX_TAP_WEIGHT = 256

# A reloadable net.
LOADED_TABLE_INPUTS = 5  # of one shift register; part of the load file's format
MAX_BIAS_BITS = 48
MAX_LOADED_INPUTS = 8  # of an expert, which takes a shift register for each 32 cells

# Training a single QED net.
MAX_AUTO_Q_NODES = 10  # of a dense E-layer
MAX_AUTO_INPUT_BITS = 12
MAX_CELL_COUNTS = 2**22  # cells times classes
MAX_SEARCHED_FEATURES = 1_024  # past this, the net reads those whose class means differ most
MAX_CLUSTERS = 4_096  # over all classes
MAX_DETECTOR_FEATURES = 1_024  # of a detector of anomalies, which checks them all

# The baselines: a feature map of the SLP, and the classes of a quantized SLP, which has a unit a pair.
MAX_MAPPED_FEATURES = 2_048
MAX_MAPPED_VALUES = 2**26
MAX_PAIRED_CLASSES = 64
MAX_BASELINE_VALUE = 1e100  # so that sums of squares stay finite

# Hardware options.
MAX_NAME_LENGTH = 64
MAX_STAGES = 64
MAX_BUS_WIDTH = 4_096
MAX_RAW_WIDTH = 32
MAX_POINT = 64

# Threshold gates.
MAX_GATE_INPUTS = 12  # a gate is given no more, whatever its fan-in allows
MAX_GATE_WEIGHT = 2**16
MAX_MISMATCH = 0.15  # at which a NOR of two inputs, the sturdiest gate, is three deviations from a slip
MAX_CHIPS = 10_000

# Limits on the files that hold data.
MAX_CATEGORIES = 1_024
MAX_LABEL_LENGTH = 256
MAX_NUMBER_LABEL = 1e50  # so that weighted sums of squared errors stay finite
MAX_LINE_LENGTH = 2**24
MAX_TRAINING_VALUES = 2**30
MAX_UNPACKED_NPZ_BYTES = 4 * 2**30
MAX_UNPACKED_XLSX_BYTES = 2**30
MAX_SEARCHED_LUTS = 8_192  # a larger budget is searched as this one
