"""Every feature through each interface, at two sizes, beside the plain way in pandas or scikit-learn."""
