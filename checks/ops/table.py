"""The whole op table."""

from checks.ops import (
    arithmetic,
    chains,
    classification,
    convolutions,
    elementwise,
    indexing,
    linear_algebra,
    lookups,
    reductions,
    rewrites,
    signals,
)

OPS = [
    *elementwise.OPS,
    *arithmetic.OPS,
    *reductions.OPS,
    *indexing.OPS,
    *linear_algebra.OPS,
    *signals.OPS,
    *convolutions.OPS,
    *classification.OPS,
    *lookups.OPS,
    *rewrites.OPS,
    *chains.OPS,
]
