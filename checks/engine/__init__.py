"""Turns one line of the op table into trials, runs them, and judges the answers."""
