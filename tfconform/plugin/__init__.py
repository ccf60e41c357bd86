"""The pytest plugin. Load it by name: `pytest -p tfconform.plugin`."""

pytest_plugins = [
    "tfconform.plugin.startup",
    "tfconform.plugin.matrix",
    "tfconform.plugin.workers",
    "tfconform.plugin.judging",
    "tfconform.plugin.devices",
    "tfconform.plugin.lanes",
    "tfconform.plugin.paced",
    "tfconform.plugin.pictures",
    "tfconform.plugin.benchmarking",
]
