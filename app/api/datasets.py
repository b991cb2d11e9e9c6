"""Datasets."""

from app.api.routing import new_router

router = new_router("/v1/datasets", "datasets")
