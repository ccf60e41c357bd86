"""Is this TensorFlow right, and has it become slower?"""

__version__ = "0.2.0"
