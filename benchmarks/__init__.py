"""Timed workloads, and in `peers` the same jobs done by other libraries."""
