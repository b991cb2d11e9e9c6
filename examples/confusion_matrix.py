"""Accuracy, precision, recall and F1, by hand from a confusion matrix and then from the service."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

labels = api.get("/console/examples/tables/labels.json").json()
scores = api.post("/v1/metrics/classification", json=labels).json()
print("confusion matrix:", scores["confusion_matrix"])

(true_negatives, false_positives), (false_negatives, true_positives) = scores["confusion_matrix"]
precision = true_positives / (true_positives + false_positives)
recall = true_positives / (true_positives + false_negatives)
by_hand = {
    "accuracy": (true_positives + true_negatives) / scores["n_rows"],
    "precision": precision,
    "recall": recall,
    "f1": 2 * precision * recall / (precision + recall),
}
for name, figure in by_hand.items():
    print(f"{name}: {figure:.3f} by hand, {scores[name]:.3f} from learnd")
