"""All that fitting learns of a table: its feature columns and its labels."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reference.tables.cells import plain
from reference.tables.columns import Categorical, Column, Numeric, encoded
from reference.tables.inference import KINDS, Profile
from reference.tables.layout import TableError
from reference.tables.reader import Cells, Chunk, Name, Table
from reference.tensors import Array

MAX_CLASSES = 1000


def label_keys(cells: Cells) -> list[str]:
    return list(map(cells.table.spelling.label, cells.texts))


def find(names: Sequence[Name], wanted: Name, option: str) -> Name:
    """By name in any letter case, or by place."""
    by_name = [name for name in names if isinstance(wanted, str) and plain(name) == plain(wanted)]
    if by_name or (not isinstance(wanted, str) and -len(names) <= wanted < len(names)):
        return by_name[0] if isinstance(wanted, str) else names[wanted]
    raise TableError(f"{option} names column {wanted!r}, but the columns are {list(names)}")


def labelled(chunks: Iterable[Chunk], target: Name, *, warn: bool = True) -> Iterator[Chunk]:
    """Leave out the rows with no label, such as a line of totals."""
    dropped, first = 0, ""
    for chunk in chunks:
        labels = chunk[target]
        kept = np.array(list(map(bool, label_keys(labels))))[labels.codes]
        if not kept.all():
            first = first or f"{labels.table.place} {labels.lines[np.argmin(kept)]}"
            dropped += int(np.sum(~kept))
            chunk = {name: cells.taking(kept) for name, cells in chunk.items()}
        if kept.any():
            yield chunk
    if dropped and warn:
        warnings.warn(f"{dropped} rows with no label are left out, from {first}", stacklevel=2)


@dataclass(frozen=True)
class Schema:
    names: list[Name]  # of the training table, in its order
    target: Name
    columns: list[Column]
    labels: dict[str, str]  # from each class's key to its first spelling, in order of class

    @classmethod
    def learn(cls, chunks: Iterable[Chunk], target: Name, kinds: Mapping[Name, str]) -> "Schema":
        profiles: dict[Name, Profile] = {}
        labels: dict[str, str] = {}
        names: list[Name] = []
        for chunk in chunks:
            if not names:
                names = list(chunk)
                chosen = {find(names, name, "kinds"): kind for name, kind in kinds.items()}
                if unknown := set(chosen.values()) - set(KINDS):
                    raise ValueError(f"kinds has {unknown.pop()!r}, which is not one of {KINDS}")
                profiles = {
                    name: Profile(name, chosen.get(name)) for name in names if name != target
                }
            for name, profile in profiles.items():
                profile.see(chunk[name])
            cells = chunk[target]
            for key, text, used in zip(
                label_keys(cells), cells.distinct, cells.counts, strict=True
            ):
                if used:
                    labels.setdefault(key, str(text).strip().removesuffix("."))
            if len(labels) > MAX_CLASSES:
                raise TableError(f"column {target!r} has over {MAX_CLASSES} labels; set target")
        if len(labels) < 2:
            raise TableError(
                f"column {target!r} has {len(labels)} class; set target to one with more"
            )
        columns = [column for profile in profiles.values() for column in profile.columns()]
        if not columns:
            raise TableError("no column is usable: all are empty, ids or free text; see kinds")
        whole = all(key.removeprefix("-").isdecimal() for key in labels)
        order = sorted(labels, key=int) if whole else sorted(labels)
        return cls(names, target, columns, {key: key if whole else labels[key] for key in order})

    @property
    def numeric(self) -> list[Numeric]:
        return [column for column in self.columns if isinstance(column, Numeric)]

    @property
    def categorical(self) -> list[Categorical]:
        return [column for column in self.columns if not isinstance(column, Numeric)]

    def matched(self, table: Table, label: Name | None, with_target: bool) -> dict[Name, Name]:
        """`table`'s name for each column needed: by header if both have one, else by place.

        `label` is its column of labels, where that was given apart from the rest.
        """
        given = {} if label is None else {self.target: label}
        theirs = [name for name in table.names if name != label]
        features = [name for name in self.names if name != self.target]
        target = [self.target] * (with_target and not given)
        if all(any(isinstance(name, str) for name in names) for names in (theirs, features)):
            needed = [column.name for column in self.columns] + target
            by_key = {plain(name): name for name in theirs}
            if absent := [name for name in needed if plain(name) not in by_key]:
                raise TableError(f"column {absent[0]!r} is missing; the columns are {theirs}")
            return {name: by_key[plain(name)] for name in needed} | given
        for ours in [self.names] if target else [features, self.names]:
            if len(ours) == len(theirs):
                return dict(zip(ours, theirs, strict=True)) | given
        raise TableError(
            f"there are {len(theirs)} columns, with no names to match them by, "
            f"and training had {len(features)} and the label"
        )

    def encode(self, chunk: Chunk, dtype: str) -> tuple[Array, Array]:
        """(rows, numeric features), and (rows, categorical columns) of ids."""
        rows = len(chunk[self.columns[0].name].codes)
        numbers = [encoded(column, chunk[column.name]) for column in self.numeric]
        ids = [encoded(column, chunk[column.name]) for column in self.categorical]
        return (
            np.column_stack([np.empty((rows, 0)), *numbers]).astype(dtype),
            np.column_stack([np.empty((rows, 0), np.int32), *ids]),
        )

    def classes(self, cells: Cells) -> Array:
        order = {key: index for index, key in enumerate(self.labels)}
        indices = np.array([order.get(key, -1) for key in label_keys(cells)], np.int32)
        for unknown in np.flatnonzero((indices < 0) & (cells.counts > 0)):
            known = list(self.labels.values())
            raise TableError(f"{cells.where(int(unknown))}, but training had the labels {known}")
        return np.asarray(indices[cells.codes])
