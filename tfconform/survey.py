"""Say what an interpreter has installed. As a script it runs on any Python 3, with no packages."""

import sys

if __name__ == "__main__":
    sys.path[:] = filter(None, sys.path)  # not the current folder

import json
import sysconfig
from importlib import util
from pathlib import Path


def tensorflow_has_bytecode() -> bool:
    spec = util.find_spec("tensorflow")
    return bool(spec and spec.cached and Path(spec.cached).exists())


def _installed() -> "dict[str, object]":
    from importlib import metadata

    return {
        "platform": [sysconfig.get_platform(), sys.implementation.cache_tag],
        "has_tensorflow": util.find_spec("tensorflow") is not None,
        "has_bytecode": tensorflow_has_bytecode(),
        "tensorflow_packages": sorted(metadata.packages_distributions().get("tensorflow", [])),
        "packages": [
            (package.name, package.version, package.requires or [])
            for package in metadata.distributions()
            if package.name and package.version
        ],
    }


if __name__ == "__main__":
    python = sys.version_info[:2]
    print(json.dumps({"python": python, **(_installed() if python >= (3, 10) else {})}))
