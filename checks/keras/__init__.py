"""Keras is a subject like any op, held to the same oracles by the same engine."""
