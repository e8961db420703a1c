"""Limits on input. Each is far above anything real, and docs/input.md states them."""

MIB = 1 << 20

RECORD_BYTES = 64 * MIB
JSON_DEPTH = 100
ARCHIVE_DEPTH = 6
# Short files compress by freak ratios, so the ratio applies only beyond the allowance.
EXPANSION_RATIO = 500
EXPANSION_ALLOWANCE = 128 * MIB

RECORD_TOO_LARGE = f"the record is larger than the limit of {RECORD_BYTES // MIB} MiB"
RECORD_TOO_DEEP = f"the record is nested deeper than the limit of {JSON_DEPTH} levels"
