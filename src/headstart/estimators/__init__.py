"""The Python face: scikit-learn estimators."""
