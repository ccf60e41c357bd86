"""Products, solvers and factorisations."""

from typing import Any

import numpy as np
import scipy.linalg

from checks.engine.args import Arg, fixed
from checks.engine.op import COMPLEX, FLOATS, SHAPES, WIDE, family
from fixtures.domains import (
    adjoint,
    hermitian,
    lower_triangular,
    positive_definite,
    well_conditioned,
)
from fixtures.inputs import Array
from fixtures.oracles import arrays

SCALES = f"{SHAPES} small tiny huge"
LAPACK = (*WIDE, *COMPLEX)
TALL, POSITIVE = Arg("b a s", well_conditioned), Arg("b s s", positive_definite)
product = family(x=Arg("m k"), y=fixed("k n"), inputs=f"{SHAPES} long huge nan")
square = family(
    a=Arg("b s s", well_conditioned), b=fixed("b s 2"), inputs=SCALES, dtypes=LAPACK, terms=16
)
factored = family(
    a=TALL, judged="by backward error", inputs=SCALES, dtypes=LAPACK, terms=36, gradient=False
)
normed = family(x=Arg("m k"), inputs=f"{SHAPES} tiny huge nan", dtypes=(*FLOATS, "complex64"))


def identity(a: Array, side: int) -> Array:
    return np.broadcast_to(np.eye(side), (len(a), side, side))


def singular_values(a: Array) -> Any:
    return np.linalg.svd(a, compute_uv=False)


def ridge(a: Array, b: Array, penalty: float) -> Any:
    return np.linalg.solve(adjoint(a) @ a + penalty * np.eye(a.shape[-1]), adjoint(a) @ b)


PRODUCTS = [
    product("tf.matmul(x, y)", np.matmul, dtypes=(*FLOATS, *COMPLEX, "int32")),
    product(
        "tf.matmul(x, y, adjoint_a=True, adjoint_b=True)",
        lambda x, y: adjoint(x) @ adjoint(y),
        x=Arg("k m"),
        y=fixed("n k"),
        dtypes=LAPACK,
    ),
    product(
        "tf.matmul(x, y, transpose_b=True)",
        lambda x, y: x @ adjoint(y),
        x=Arg("b m k"),
        y=fixed("1 n k"),
    ),
    product(
        "tf.matmul(x, x, transpose_a=True)",
        lambda x: adjoint(x) @ x,
        x=Arg("3 k 3"),
        inputs=f"{SHAPES} long",
    ),
    product("tf.linalg.matvec(x, y)", np.matmul, y=fixed("k")),
    product("tf.tensordot(x, y, 1)", np.dot, x=Arg("k"), y=fixed("k")),
    product("tf.tensordot(x, y, 0)", np.outer, x=Arg("m"), y=fixed("k"), inputs=SHAPES),
    product(
        "tf.einsum('bmk,kbn->nbm', x, y)",
        lambda x, y: (x @ y.swapaxes(0, 1)).transpose(2, 0, 1),
        x=Arg("2 m k"),
        y=fixed("k 2 n"),
        inputs=SHAPES,
    ),
    product("tf.einsum('iik->k', x)", np.trace, x=Arg("s s 5"), inputs=SHAPES),
    product("tf.linalg.cross(x, y)", np.cross, x=Arg("k 3"), y=fixed("k 3"), inputs=SHAPES),
    product(
        "tf.matmul(x - tf.reduce_mean(x, 0), x - tf.reduce_mean(x, 0), True) / (x.shape[0] - 1)",
        lambda x: np.cov(x.T),
        x=Arg("k 4"),
        label="covariance",
        inputs=f"{SHAPES} offset",
        dtypes=WIDE,
    ),
    product(
        "tf.sparse.sparse_dense_matmul(tf.sparse.from_dense(x), y)",
        np.matmul,
        x=Arg("m k", watched=False),
        inputs="ordinary odd large ties",
        dtypes=WIDE,
    ),
]
PARTS = [
    square("tf.linalg.trace(a)", lambda a: np.trace(a, axis1=1, axis2=2)),
    square("tf.linalg.diag_part(a, k=-1)", lambda a: np.diagonal(a, -1, 1, 2), inputs=SHAPES),
    square(
        "tf.linalg.diag(a, k=1)", lambda a: np.stack([np.diag(row, 1) for row in a]), a=Arg("b s")
    ),
    square("tf.linalg.band_part(a, 1, 0)", lambda a: np.tril(np.triu(a, -1)), inputs=SHAPES),
    square("tf.linalg.adjoint(a)", adjoint, inputs=SHAPES),
]
NORMS = [
    normed("tf.norm(x, axis=1)", lambda x: arrays.norm(x, 1) + 0 * x[:, 0]),
    normed("tf.norm(x, 1, 1)", lambda x: abs(x).sum(1), dtypes=FLOATS),
    normed("tf.norm(x, np.inf, [0, 1])", lambda x: abs(x).sum(1).max(), dtypes=FLOATS),
    normed("tf.linalg.global_norm([x, 2 * x])", lambda x: 5**0.5 * arrays.norm(x), dtypes=WIDE),
    normed(
        "tf.math.l2_normalize(x, 1)",
        lambda x: x / np.maximum(arrays.norm(x, 1, True), 1e-6),
    ),
    normed(
        "tf.clip_by_norm(x, 2, [1])",
        lambda x: 2 * x / np.maximum(arrays.norm(x, 1, True), 2),
        dtypes=FLOATS,
    ),
    normed(
        "tf.clip_by_global_norm([x, 2 * x], 2)[0][0]",
        lambda x: 2 * x / np.maximum(5**0.5 * arrays.norm(x), 2),
        dtypes=WIDE,
    ),
]
SOLVERS = [
    square("tf.linalg.inv(a)", np.linalg.inv),
    square("tf.linalg.solve(a, b)", np.linalg.solve),
    square("tf.linalg.solve(a, b, adjoint=True)", lambda a, b: np.linalg.solve(adjoint(a), b)),
    square(
        "tf.linalg.triangular_solve(a, b, adjoint=True)",
        lambda a, b: np.linalg.solve(adjoint(np.tril(a)), b),
        a=Arg("b s s", lower_triangular),
    ),
    square(
        "tf.linalg.cholesky_solve(tf.linalg.cholesky(a), b)",
        lambda a, b: np.linalg.solve(hermitian(a), b),
        a=POSITIVE,
    ),
    square(
        "tf.linalg.lstsq(a, b, 0.5)",
        lambda a, b: ridge(a, b, 0.5),
        a=TALL,
        b=fixed("b a 2"),
        inputs=SHAPES,
        dtypes=WIDE,
    ),
    square(
        "tf.linalg.lstsq(a, b, fast=False)",
        lambda a, b: np.linalg.pinv(a) @ b,
        a=TALL,
        b=fixed("b a 2"),
        gradient=False,
    ),
    square(
        "tf.linalg.pinv(a)",
        np.linalg.pinv,
        a=TALL,
        dtypes=WIDE,
        gradient=False,
        judged="by backward error",
    ),
    square("tf.linalg.det(a)", np.linalg.det, inputs="ordinary odd"),
    square("tf.linalg.slogdet(a)[::-1]", lambda a: tuple(np.linalg.slogdet(a))[::-1], dtypes=WIDE),
    square(
        "tf.linalg.logdet(a)", lambda a: np.linalg.slogdet(hermitian(a))[1], a=POSITIVE, dtypes=WIDE
    ),
    square("tf.linalg.expm(a)", scipy.linalg.expm, inputs="ordinary odd small", gradient=False),
]
FACTORISATIONS = [
    square("tf.linalg.cholesky(a)", lambda a: np.linalg.cholesky(hermitian(a)), a=POSITIVE),
    factored(
        "tf.linalg.qr(a)",
        lambda a: (a, identity(a, a.shape[2]), np.zeros((len(a), a.shape[2], a.shape[2]))),
        view="qr_identities",
    ),
    factored(
        "tf.linalg.qr(a, full_matrices=True)",
        lambda a: (a, identity(a, a.shape[1]), np.zeros(a.shape)),
        view="qr_identities",
    ),
    factored(
        "tf.linalg.svd(a)",
        lambda a: (a, singular_values(a), identity(a, a.shape[2]), identity(a, a.shape[2])),
        view="svd_identities",
    ),
    factored(
        "tf.linalg.eigh(a)",
        lambda a: (a, np.linalg.eigvalsh(a), identity(a, a.shape[2])),
        a=Arg("b s s", hermitian),
        view="eigh_identities",
    ),
    factored("tf.linalg.eig(a)", lambda a: a + 0j, a=POSITIVE, view="eig_identities"),
    factored("tf.linalg.lu(a)", lambda a: a, a=Arg("b s s"), view="lu_product"),
    # These do not depend on a choice of signs, so they have gradients to judge.
    factored("tf.linalg.svd(a, compute_uv=False)", singular_values, gradient=True, dtypes=WIDE),
    factored(
        # Symmetrised, since versions differ on which triangle receives the gradient.
        "tf.linalg.eigvalsh((a + tf.linalg.adjoint(a)) / 2)",
        lambda a: np.linalg.eigvalsh(hermitian(a)),
        label="eigvalsh(a)",
        a=POSITIVE,
        gradient=True,
        dtypes=WIDE,
    ),
    factored(
        "tf.square(tf.linalg.qr(a)[1])",
        lambda a: np.linalg.qr(a)[1] ** 2,
        gradient=True,
        dtypes=WIDE,
        inputs="ordinary odd",
        label="qr(a).r**2",
    ),
]
OPS = PRODUCTS + PARTS + NORMS + SOLVERS + FACTORISATIONS
