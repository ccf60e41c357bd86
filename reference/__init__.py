"""Classic machine-learning techniques in core TensorFlow, as scikit-learn estimators."""

from reference.autoencoder import Autoencoder
from reference.checkpoints import CheckpointError
from reference.cnn import CNNClassifier
from reference.forecast import Forecaster
from reference.kmeans import KMeans
from reference.mlp import MLPClassifier
from reference.patches import PatchFeatures
from reference.pca import PCA
from reference.ppmi import PPMIVectors
from reference.regression import LinearRegression
from reference.rnn import RecurrentRegressor
from reference.softmax import SoftmaxClassifier
from reference.tables.layout import TableError
from reference.tabular import TabularClassifier
from reference.training import DivergenceError
from reference.tsne import TSNE
from reference.word2vec import Word2Vec
from reference.word_vectors import UnknownWordError

__all__ = [
    "PCA",
    "TSNE",
    "Autoencoder",
    "CNNClassifier",
    "CheckpointError",
    "DivergenceError",
    "Forecaster",
    "KMeans",
    "LinearRegression",
    "MLPClassifier",
    "PPMIVectors",
    "PatchFeatures",
    "RecurrentRegressor",
    "SoftmaxClassifier",
    "TableError",
    "TabularClassifier",
    "UnknownWordError",
    "Word2Vec",
]
