"""What runs inside the peers' environments, in a folder that holds `model.joblib`. None imports learnd."""
