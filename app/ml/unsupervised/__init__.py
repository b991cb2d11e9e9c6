"""What clusterers, reducers and detectors share."""
