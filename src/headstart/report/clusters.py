"""The report of a clustering."""

from typing import Any

import numpy as np

from headstart.data.inputs import Inputs
from headstart.heads.maps import flattened
from headstart.report.page import Page
from headstart.report.previews import preview

MAPPED, TYPICAL, SHOWN = 800, 5, 100


class ClusterReport(Page):
    template = "clusters.html"

    @classmethod
    def of(
        cls, found: Any, points: np.ndarray, inputs: Inputs, encoders: list[str], unreadable: int
    ) -> "ClusterReport":
        some, clusters = np.arange(len(points))[:: 1 + len(points) // MAPPED], []
        for number, centre in enumerate(found.centres[:SHOWN]):
            rows = np.flatnonzero(found.labels == number)
            typical = rows[np.argsort(((points[rows] - centre) ** 2).sum(1), kind="stable")[:TYPICAL]]
            clusters.append({"size": len(rows), "typical": [preview(inputs, row) for row in typical]})
        placed = [
            [*point, int(label)]
            for point, label in zip(flattened(points[some], by_neighbours=True), found.labels[some], strict=True)
        ]
        counts = {"rows": len(points), "count": len(found.centres), "unreadable": unreadable}
        return cls(counts, encoders=encoders, fits=sorted(found.fits.items()), map=placed, clusters=clusters)

    def __str__(self) -> str:
        lost = f" {self['unreadable']} inputs cannot be read, and have the cluster -1." * bool(self["unreadable"])
        return f"{self['rows']:,} rows fall into {self['count']} clusters.{lost}"
