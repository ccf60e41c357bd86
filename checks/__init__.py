"""The conformance suite: it judges TensorFlow, where `tests` judges us."""
