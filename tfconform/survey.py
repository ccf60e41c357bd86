"""Print what an interpreter has installed. Runs there, with the standard library alone."""

import sys

sys.path[:] = filter(None, sys.path)  # not the current folder

import json  # noqa: E402

survey: "dict[str, object]" = {"python": sys.version_info[:2]}
if sys.version_info[:2] >= (3, 10):  # noqa: UP036 (this may be any Python)
    import sysconfig
    from importlib import metadata, util

    survey["platform"] = [sysconfig.get_platform(), sys.implementation.cache_tag]
    survey["has_tensorflow"] = util.find_spec("tensorflow") is not None
    survey["tensorflow_packages"] = sorted(metadata.packages_distributions().get("tensorflow", []))
    survey["packages"] = [
        (package.name, package.version, package.requires or [])
        for package in metadata.distributions()
        if package.name and package.version
    ]
print(json.dumps(survey))
