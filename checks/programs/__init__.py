"""The functions that a trial's program may call.

They use TensorFlow, NumPy and one another alone, since scripts for bug reports copy their source.
"""

import inspect

from checks.programs import calls, keras_models, keras_parts, pipelines, views

HELPERS = {
    name: function
    for module in (calls, keras_models, keras_parts, pipelines, views)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__module__ == module.__name__
}
