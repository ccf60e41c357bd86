"""Hashing, lookup tables and `tf.data` batching."""

import numpy as np

from checks.engine.args import Arg, ids
from checks.engine.op import family
from fixtures.inputs import Array
from fixtures.oracles import farmhash

keyed = family(
    judged="exactly", dtypes=("int64",), inputs="ordinary large extremes", modes=("eager", "graph")
)
ROWS = "tf.data.Dataset.from_tensor_slices(x)"
piped = family(
    x=Arg("k"), judged="exactly", dtypes=("float32",), gradient=False, modes=("eager", "graph")
)


def batched(x: Array, size: int, *, drop: bool = False) -> tuple[Array, Array]:
    x = x[: len(x) // size * size] if drop else x
    return x, np.diff(np.r_[0 : len(x) : size, len(x)]).astype(np.int32)


OPS = [
    keyed(
        "tf.strings.to_hash_bucket_fast(tf.strings.as_string(x), 1000003)",
        lambda x: np.array([farmhash.fingerprint(str(n).encode()) % 1000003 for n in x]),
        x=Arg("k"),
    ),
    keyed("tf.strings.to_number(tf.strings.as_string(x), 'int64')", lambda x: x, x=Arg("k")),
    *(
        keyed(
            f"looked_up(mode, {mutable})",
            lambda keys, values, queries: np.array(
                [dict(zip(keys, values, strict=True)).get(query, -1) for query in queries]
            ),
            keys=ids("20", "30", "int64"),
            values=Arg("20"),
            queries=ids("20", "30", "int64"),
            template="{code}",
            label=f"{name}.lookup",
            also=(f"tf.lookup.{'experimental.' * mutable}{name}",),
        )
        for name, mutable in [("StaticHashTable", False), ("MutableHashTable", True)]
    ),
    piped(f"drained({ROWS}.batch(4))", lambda x: batched(x, 4), label="Dataset.batch"),
    piped(
        f"drained({ROWS}.batch(4, drop_remainder=True))",
        lambda x: batched(x, 4, drop=True),
        label="Dataset.batch(drop_remainder)",
    ),
    piped(
        f"drained({ROWS}.repeat(2).skip(1).take(9).batch(5).rebatch(2))",
        lambda x: batched(np.tile(x, 2)[1:10], 2),
        label="Dataset.repeat.skip.take.rebatch",
    ),
    piped(
        f"drained({ROWS}.map(tf.abs, 4).filter(lambda v: v > 0.5).batch(3).prefetch(2))",
        lambda x: batched(abs(x)[abs(x) > 0.5], 3),
        label="Dataset.map.filter.prefetch",
    ),
    piped(
        f"drained({ROWS}.shard(3, 1).batch(2))",
        lambda x: batched(x[1::3], 2),
        label="Dataset.shard",
    ),
    piped(
        f"drained({ROWS}.batch(4).padded_batch(2, [4]))[0]",
        lambda x: np.pad(x, (0, -len(x) % 4)),
        label="Dataset.padded_batch",
    ),
    piped(
        f"drained({ROWS}.window(3, 2, drop_remainder=True).flat_map(lambda w: w.batch(3)))[0]",
        lambda x: np.lib.stride_tricks.sliding_window_view(x, 3)[::2].ravel(),
        label="Dataset.window",
    ),
    *(
        piped(
            f"shuffle_facts(tf.data.Dataset.range(200).shuffle(30, 7, {anew}), 200, 30)",
            lambda anew=anew: np.array([True, True, True, anew]),
            label=f"Dataset.shuffle(reshuffle_each_iteration={anew})",
            inputs="ordinary",
            dtypes=("int64",),
        )
        for anew in (True, False)
    ),
]
