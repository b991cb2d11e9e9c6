"""The picture of how well a model's predictions match what happens, on average."""

import numpy as np

from app.libraries import Deferred
from app.messages import tr
from app.ml.metrics import label_text, positive_class
from app.ml.supervised.models import SupervisedModel
from app.ml.supervised.uncertainty import margin
from app.plots import means
from app.plots.figure import Array, Figure
from app.plots.text import label
from app.plots.variables import Variable

stats = Deferred("scipy.stats")

_BINS, _ROWS_IN_A_BIN = (2, 10), 20


def calibration_figure(model: SupervisedModel, indices: Array) -> Figure:
    """Bins these results by their predictions. With over two classes, it judges the likeliest class's probability."""
    actual, outputs, classes = model.result_actual[indices], model.result_outputs[indices], model.description.classes
    if not classes:
        target, predicted = label(model.target, 30), outputs[:, 0]
        titles = tr("predicted {target}", target=target), tr("mean actual {target}", target=target)
    elif (positive := positive_class(classes, model.description.positive)) is not None:
        name, actual, predicted = label(label_text(classes[positive]), 24), actual == positive, outputs[:, positive]
        titles = tr("probability of {label}", label=name), tr("share of rows that are {label}", label=name)
    else:
        actual, predicted = actual == outputs.argmax(axis=1), outputs.max(axis=1)
        titles = tr("probability of the likeliest class"), tr("share of rows that have that class")
    found = [
        (predicted[rows].mean(), actual[rows].mean(), *_range(actual[rows], predicted[rows]))
        for rows in _bins(predicted)
    ]
    xs, ys, lows, highs = np.array(found).T
    return means.calibration(Variable(titles[0], xs), Variable(titles[1], ys), lows, highs)


def _bins(predicted: Array) -> list[Array]:
    """Divides the rows into bins of about equal size. Equal predictions stay together."""
    n_bins = np.clip(len(predicted) // _ROWS_IN_A_BIN, *_BINS)
    edges = np.quantile(predicted, np.arange(1, n_bins) / n_bins)
    # A value that many rows share, such as a tree's 0 or 1, is an edge more than once, and gets a bin to itself.
    values, counts = np.unique(edges, return_counts=True)
    bin_of_row = np.searchsorted(edges, predicted) + np.isin(predicted, values[counts > 1])
    return [np.flatnonzero(bin_of_row == each) for each in np.unique(bin_of_row)]


def _range(actual: Array, predicted: Array) -> tuple[float, float]:
    """Returns the 95% interval of the mean outcome of a bin."""
    if actual.dtype == bool:
        low, high = stats.binomtest(int(actual.sum()), len(actual)).proportion_ci(method="wilson")
        return low, high
    errors = actual - predicted
    reach = margin((errors - errors.mean())[None] / len(errors))
    return actual.mean() - reach, actual.mean() + reach
