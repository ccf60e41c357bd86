"""Gather, scatter, segments, masks, and the ops that only move data."""

import numpy as np

from checks.engine.args import Arg, flags, ids
from checks.engine.op import FLOATS, SHAPES, WIDE, family
from fixtures.oracles import arrays

REPEATS = f"{SHAPES} repeated"
TABLE = {"table": Arg("v n"), "rows": Arg("i n"), "at": ids("i", "v")}
moved = family(
    **TABLE, judged="exactly", inputs=f"{REPEATS} nan extremes", dtypes=(*FLOATS, "int64")
)
added = family(**TABLE, inputs=f"{REPEATS} nan infinity extremes", dtypes=(*FLOATS, "int32"))
segmented = family(rows=Arg("i n"), at=ids("i", "3"), inputs=f"{REPEATS} long nan")
ordered = family(rows=Arg("i n"), at=ids("i", "3", ascending=True), inputs=f"{SHAPES} nan")
arranged = family(x=Arg("b h w c"), judged="exactly", dtypes=("float32", "bfloat16", "int8"))
counted = family(at=ids("i", "3"), judged="exactly", dtypes=("int32",), inputs=REPEATS)
EXTREMES = f"{SHAPES} ties nan infinity"
ON_A_VARIABLE = "updated(mode, lambda {names}: {code})"

GATHERS = [
    moved("tf.gather(table, at)", lambda table, at: table[at]),
    moved("tf.gather(table, at, axis=1)", lambda table, at: table[:, at], table=Arg("n v")),
    moved(
        "tf.gather(table, at)",
        lambda table, at: table[at],
        at=ids("i", "v", "int16"),
        label="gather(int16)",
    ),
    moved(
        "tf.gather(table, at, batch_dims=1)",
        lambda table, at: np.take_along_axis(table, at, 1),
        at=ids("v 5", "n"),
    ),
    moved("tf.gather_nd(table, at[:, None])", lambda table, at: table[at]),
    moved("tf.nn.embedding_lookup(table, at)", lambda table, at: table[at]),
    added(
        "tf.nn.embedding_lookup(table, at, max_norm=2)",
        lambda table, at: (table * 2 / np.maximum(arrays.norm(table, 1, True), 2))[at],
        inputs=REPEATS,
        dtypes=WIDE,
    ),
    moved(
        "tf.boolean_mask(rows, keep)",
        lambda rows, keep: rows[keep],
        keep=flags("i"),
        gradient=False,
    ),
    moved("tf.where(keep)", np.argwhere, keep=flags("i n"), dtypes=("int64",), inputs=SHAPES),
]
SCATTERS = [
    added(
        "tf.tensor_scatter_nd_add(table, at[:, None], rows)",
        lambda table, rows, at: arrays.scatter(np.add, table, at, rows),
    ),
    added(
        "tf.tensor_scatter_nd_max(table, at[:, None], rows)",
        lambda table, rows, at: arrays.scatter(np.maximum, table, at, rows),
    ),
    added(
        "tf.tensor_scatter_nd_update(table, at[:, None], rows)",
        lambda table, rows, at: arrays.scatter(
            np.add, table * ~np.isin(range(len(table)), at)[:, None], at, rows
        ),
        inputs=SHAPES,  # which of two repeats wins is unspecified
    ),
    added(
        "tf.scatter_nd(at[:, None], rows, [3, rows.shape[1]])",
        lambda rows, at: arrays.segment_sum(rows, at, 3),
        at=ids("i", "3"),
    ),
    *(
        added(
            f"table.scatter_{name}(tf.IndexedSlices(rows, at))",
            lambda table, rows, at, combine=combine: arrays.scatter(combine, table, at, rows),
            template=ON_A_VARIABLE,
            label=f"Variable.scatter_{name}",
            gradient=False,
            inputs="ordinary odd large repeated" if name != "mul" else "ordinary repeated",
            dtypes=WIDE,
        )
        for name, combine in [("sub", np.subtract), ("mul", np.multiply), ("min", np.minimum)]
    ),
]
SEGMENTS = [
    segmented(
        "tf.math.unsorted_segment_sum(rows, at, 4)", lambda r, at: arrays.segment_sum(r, at, 4)
    ),
    segmented(
        "tf.math.unsorted_segment_mean(rows, at, 4)",
        lambda rows, at: arrays.segment_sum(rows, at, 4) / arrays.segment_sizes(at, 4),
    ),
    segmented(
        "tf.math.unsorted_segment_sqrt_n(rows, at, 4)",
        lambda rows, at: arrays.segment_sum(rows, at, 4) / arrays.segment_sizes(at, 4) ** 0.5,
    ),
    *(
        make(
            f"tf.math.{prefix}segment_{name}(rows, at{count})",
            lambda rows, at, combine=combine: arrays.segment_extreme(combine, rows, at),
            inputs="ordinary odd zeros" if name == "prod" else EXTREMES,
        )
        for make, prefix, count in [(segmented, "unsorted_", ", 3"), (ordered, "", "")]
        for name, combine in [("max", np.maximum), ("min", np.minimum), ("prod", np.multiply)]
        if prefix or name != "prod"
    ),
    ordered("tf.math.segment_sum(rows, at)", lambda rows, at: arrays.segment_sum(rows, at, 3)),
    ordered(
        "tf.math.segment_mean(rows, at)",
        lambda rows, at: arrays.segment_sum(rows, at, 3) / arrays.segment_sizes(at, 3),
    ),
    ordered(
        "tf.sparse.segment_mean(rows, pick, at)",
        lambda rows, at, pick: arrays.segment_sum(rows[pick], at, 3) / arrays.segment_sizes(at, 3),
        pick=ids("i", "i"),
    ),
]
COUNTS = [
    counted(
        "tf.math.bincount(at, minlength=5)",
        lambda at: np.bincount(at, minlength=5).astype(np.int32),
    ),
    counted(
        "tf.math.confusion_matrix(at, guess, 3)",
        lambda at, guess: np.bincount(3 * at + guess, minlength=9).reshape(3, 3).astype(np.int32),
        guess=ids("i", "3"),
    ),
    counted("tf.sequence_mask(at, 4)", lambda at: np.arange(4) < at[:, None]),
    *(
        counted(
            "tf.one_hot(at, 300, 2, -1, axis=0)",
            lambda at: np.where(np.arange(300)[:, None] == at, 2, -1).astype(np.int32),
            at=ids("i", "127", index),
            label=f"one_hot({index})",
        )
        for index in ("int32", "uint8", "int8")
    ),
]
LAYOUT = [
    arranged("tf.transpose(x, [3, 1, 0, 2])", lambda x: x.transpose(3, 1, 0, 2)),
    arranged("tf.concat([x, x[:, :2]], 1)", lambda x: np.concatenate([x, x[:, :2]], 1)),
    arranged("tf.stack(tf.unstack(x), -1)", lambda x: np.moveaxis(x, 0, -1)),
    arranged("tf.strided_slice(x, [0, -1], [9, 0], [2, -2])", lambda x: x[::2, -1:0:-2]),
    arranged("tf.tile(x, [2, 1, 1, 2])", lambda x: np.tile(x, [2, 1, 1, 2])),
    arranged("tf.repeat(x, 2, 1)", lambda x: np.repeat(x, 2, 1)),
    arranged("tf.reverse(x, [1, 3])", lambda x: x[:, ::-1, :, ::-1]),
    arranged("tf.roll(x, [-2, 11], [1, 2])", lambda x: np.roll(x, [-2, 11], [1, 2])),
    *(
        arranged(
            f"tf.pad(x, [[0, 0], [1, 2], [3, 0], [0, 0]], {kind!r})",
            lambda x, kind=kind: np.pad(x, [[0, 0], [1, 2], [3, 0], [0, 0]], kind),
        )
        for kind in ("constant", "reflect", "symmetric")
    ),
]
OPS = GATHERS + SCATTERS + SEGMENTS + COUNTS + LAYOUT
