"""Scores as they are written."""

from typing import Any


def figure(value: float | None, metric: str = "accuracy") -> str:
    if value is None:
        return "–"
    if metric in ("bleu", "chrf"):
        return f"{100 * value:.1f}"
    if metric in ("mae", "rmse"):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    return f"{value:.3f}" if metric in ("r2", "auc", "log_loss", "ece") else f"{value:.1%}"


def interval(estimate: dict[str, Any]) -> str:
    value, low, high = (figure(estimate[each], estimate["metric"]) for each in ("value", "low", "high"))
    return f"{value} (95% interval {low} to {high})"


def difference(value: float, metric: str) -> str:
    return f"{value:+.3f}" if metric == "r2" else f"{100 * value:+.1f} points"
