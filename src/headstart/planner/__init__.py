"""Spends the budget on candidates, compares them on the same folds, and guards against negative transfer."""
