"""Sizes past which input is refused, each set above what real studies bring."""

MAX_K = 100
MAX_COLUMNS = 5_000
MAX_LEVELS = 50_000
MAX_CELL_BYTES = 100_000
MAX_LINE_BYTES = 4 * 2**20
MAX_SPEC_BYTES = 2**20
MAX_SPEC_DEPTH = 12
MAX_SPEC_VALUES = 200_000
MAX_NAME_LENGTH = 80

# Tables compress 3 to 30 times. Small ones may do far better, so the ratio starts at a floor.
MAX_UNPACK_RATIO = 200
FREE_UNPACKED_BYTES = 256 * 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_WORKBOOK_CELLS = 30_000_000
MAX_CELLS = 1_000_000_000

# Squares and sums of larger values overflow the single-precision distance kernels.
MAX_MAGNITUDE = 1e30
