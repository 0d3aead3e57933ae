"""Features to scores, and scores to calibrated answers."""
