"""Whole models: the user's own, and those that one version saves for another to load."""
