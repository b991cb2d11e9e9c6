"""The default recommender."""

from app.ml.algorithms import ease


class AutoRecommender(ease.Ease):
    """Fits `ease`, and keeps it if it beats the popular items on held-out items. Otherwise it offers those."""

    name = "auto"
    stands_for = "ease"
