"""Classic machine-learning techniques in core TensorFlow, as scikit-learn estimators."""

from reference.mlp import MLPClassifier
from reference.regression import LinearRegression
from reference.softmax import SoftmaxClassifier
from reference.training import DivergenceError

__all__ = ["DivergenceError", "LinearRegression", "MLPClassifier", "SoftmaxClassifier"]
