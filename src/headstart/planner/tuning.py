"""Which ways to tune are tried, on which encoder, and for how long."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from headstart.data.dataset import Dataset
from headstart.encoders.catalogue import SMALL
from headstart.encoders.contract import OUTPUT, block_of, items_of
from headstart.encoders.network import Network
from headstart.encoders.small import small_network
from headstart.errors import UserError
from headstart.methods import TUNINGS
from headstart.methods.tuning.material import Material, Rows
from headstart.methods.tuning.sizing import FEWEST_EPOCHS, Job, Sizer
from headstart.methods.tuning.ways import Tuning
from headstart.planner.company import Company
from headstart.planner.request import MULTI_TASK, TUNE
from headstart.planner.search import Search
from headstart.planner.situation import Situation
from headstart.planner.sources import Source, frontend_for
from headstart.planner.trial import Trial, runs_for
from headstart.progress import log

SHARES = ((100, 750), (0.08, 1.0))  # rows, and the share of the time left that unasked tuning gets with that many
ALONE = {MULTI_TASK: "tune-last"}  # each task is first tuned alone, to stand beside the joint run
HARDLY = 0.8  # of the loss without transfer
MARGIN = 0.9  # of the time left; the rest is for a plan that turns out slow


@dataclass
class Subject:
    """An encoder that can be tuned, on the columns of `base`."""

    base: Source
    network: Network
    top: int = 0
    untrained: bool = False


def small_subjects(plain: list[Source], dataset: Dataset, size: int) -> list[Subject]:
    """An untrained network for each column of pictures, and one for a table's numbers."""
    subjects = []
    for each in (each for each in plain if each.kind in SMALL):
        columns = [name for name in each.columns if each.kind == "image" or dataset.inputs.frame[name].dtype == float]
        if columns:
            frontend = frontend_for(dataset, each, size) if each.kind == "image" else None
            network = small_network(SMALL[each.kind], frontend, len(columns))
            subjects.append(
                Subject(Source(columns, each.kind, network, False, each.sizes, network.name), network, 0, True)
            )
    return subjects


def material_for(
    subject: Subject, dataset: Dataset, search: Search, company: Company | None, seconds: float
) -> Material:
    """Its items are the labelled rows, and then as many of the company's as the time allows."""
    frames = [
        dataset.inputs.frame,
        *([company.inputs.frame[: company.passable([subject.base], seconds / 10)]] if company else []),
    ]
    items = [item for frame in frames for item in items_of(frame[subject.base.columns])]
    material = Material(subject.network, items, search.goal.task, search.goal.outputs, subject.base.features)
    material.untrained, material.top = subject.untrained, subject.top
    if company:
        material.unlabelled, material.adapting = np.arange(len(dataset), len(items)), company.what == "target"
        if labels := company.labels.get(search.target.name):
            known = np.flatnonzero(labels.known[: len(material.unlabelled)])
            rows = material.unlabelled[known]
            material.source, material.source_task = Rows(rows, labels.matrix[known], rows), labels.target.task
            material.same_task = labels.target is search.target
    return material


def _rows_of(search: Search) -> Rows:
    return Rows(search.rows, search.goal.targets, search.all_groups[search.rows])


def _is_fair(job: Job, given: dict[str, Any], seconds: float) -> bool:
    return job.seconds <= seconds and job.recipe.epochs >= given.get("epochs", FEWEST_EPOCHS)


class Tuners:
    """Runs the jobs of one search. `sources` gets each tuned encoder that may ship."""

    def __init__(
        self,
        search: Search,
        dataset: Dataset,
        subjects: list[Subject],
        situation: Situation,
        company: Company | None,
        sources: list[Source],
    ) -> None:
        self.search, self.dataset, self.situation, self.company = search, dataset, situation, company
        self.request, self.budget, self.subjects = search.request, search.budget, subjects
        self.sources = sources

    @cached_property
    def _best_taps(self) -> dict[str, str]:
        """For each encoder that ran, the best first."""
        ranked = sorted((each for each in self.search.finished if each.view.bare), key=lambda each: each.loss)
        taps: dict[str, str] = {}
        for each in ranked:
            taps.setdefault(each.view.branch, each.view.tap)
        return taps

    def _subjects(self, way: Tuning) -> list[Subject]:
        order = list(self._best_taps)
        pretrained = sorted(
            (each for each in self.subjects if not each.untrained and each.base.name in order),
            key=lambda each: order.index(each.base.name),
        )
        small = [each for each in self.subjects if each.untrained]
        named = {each.name for each in self.request.encoders}
        if asked_small := [each for each in small if each.network.name in named]:
            return asked_small
        return (small if way.from_scratch and not named else []) or pretrained or small

    def job(
        self, way: Tuning, subject: Subject, given: dict[str, Any], seconds: float, siblings: Sequence[Search] = ()
    ) -> tuple[Subject, Material, Job]:
        material = material_for(subject, self.dataset, self.search, self.company if way.needs else None, seconds)
        material.tasks = {each.target.name: (each.goal.task, _rows_of(each)) for each in siblings}
        material.labelled = _rows_of(self.search) if siblings else None
        block = block_of(self._best_taps.get(subject.base.name, OUTPUT))
        own = {"blocks": block} if way.name == "cut" and block and block < material.depth else {}
        return subject, material, Sizer(material, runs_for(self.search)).job(way, own | given, seconds)

    def _asked_job(self, way: Tuning, given: dict[str, Any], seconds: float) -> tuple[Subject, Material, Job]:
        """On the best encoder for which the time allows a fair run; failing that, the job that comes nearest."""
        found = []
        for subject in self._subjects(way):
            found.append(self.job(way, subject, given, seconds))
            if _is_fair(found[-1][2], given, seconds):
                return found[-1]
        if not found:
            raise UserError(f"The method {way.name} needs a network to train, and there is none for this data.")
        return min(found, key=lambda each: each[2].seconds / each[2].recipe.epochs)

    def run(self, subject: Subject, material: Material, job: Job, asked: bool, siblings: Sequence[Search] = ()) -> bool:
        """Whether the job is now part of the best blend."""
        name = f"{subject.base.name}, {job.way.name}"
        if self.search.target.name != self.dataset.labels[0].target.name:
            name += f" for {self.search.target.name}"
        if again := sum(each.view.branch.startswith(name) for each in self.search.candidates):
            name += f" {again + 1}"
        self.budget.spend(name, job.seconds, regardless=True)
        source = Trial(self.search, job, material, subject.base, name, asked, list(siblings)).run()
        if source is None:
            log.info("Dropped %s: %s", name, self.search.candidates[-1].stopped)
            return False
        self.sources.append(source)
        return any(each.candidate.view.branch == name for each in self.search.so_far().picks)

    def run_asked(self, first: list[str], inherited: dict[str, Any], share: float) -> None:
        """Each method that the user named, with each combination of their settings. They get a `share` of the time."""
        names = [ALONE.get(name, name) for name in self.request.tunings]
        names = [(first + self.situation.order)[0] if name == TUNE else name for name in names]
        jobs = [(TUNINGS[name], inherited | given) for name in names for given in self.request.settings.recipes()]
        seconds = MARGIN * share * self.budget.left / max(1, len(jobs))
        for number, (way, given) in enumerate(jobs):
            if number and self.budget.over():
                self.budget.skip(f"{way.name} with {given}", "the time was up")
            else:
                self.run(*self._asked_job(way, given, seconds), asked=True)

    def _ideas(self, first: list[str]) -> Iterator[tuple[Tuning, Subject]]:
        """Every way on the best encoder, before any on a weaker one. Unasked, only pictures are learnt from scratch."""
        ways = [TUNINGS[name] for name in dict.fromkeys(first + self.situation.order)]
        for rank, way in product(range(len(self.subjects)), ways):
            for subject in self._subjects(way)[rank : rank + 1]:
                welcome = self.request.names_small or subject.base.kind == "image"
                if subject.untrained == way.from_scratch and (welcome or not subject.untrained):
                    yield way, subject

    def _start_afresh(self, given: dict[str, Any], seconds: float) -> None:
        """For pictures on which the encoder is hardly better than no transfer, if what is left of the time allows."""
        way, search = TUNINGS["scratch"], self.search
        frozen = [each.loss for each in search.finished if each.view.pretrained and not each.recipe]
        helps = min(frozen, default=np.inf) < HARDLY * min((each.loss for each in search.plain), default=np.inf)
        for subject in [] if helps or self.budget.over() else self._subjects(way)[:1]:
            if subject.base.kind == "image" and _is_fair(
                (found := self.job(way, subject, given, seconds))[2], given, seconds
            ):
                self.run(*found, asked=False)

    def run_unasked(self, first: list[str], inherited: dict[str, Any]) -> None:
        """The first way that the time allows. While that pays, it is tried again with augmentation or a curriculum."""
        seconds = (
            MARGIN
            * self.budget.left
            * (1 if self.request.names_small else float(np.interp(len(self.search.rows), *SHARES)))
        )
        recipes, refused, until = self.request.settings.recipes(), [], self.budget.planned + seconds
        for way, candidate in self._ideas(first):
            subject, material, job = self.job(way, candidate, inherited | recipes[0], seconds / len(recipes))
            if not _is_fair(job, recipes[0], seconds):
                refused.append((f"{way.name} on {subject.base.name}", job.seconds * FEWEST_EPOCHS / job.recipe.epochs))
                continue
            same = {"blocks": job.recipe.blocks, "epochs": job.recipe.epochs} | inherited
            variants = [{"augment": "flip"}] * (subject.base.kind in ("image", "sound")) + [{"curriculum": "loss"}]
            paid = self.run(subject, material, job, asked=False)
            for given in recipes[1:] or [each for each in variants if not each.keys() & recipes[0].keys()]:
                seconds -= job.seconds
                job = Sizer(material, runs_for(self.search)).job(way, same | recipes[0] | given, seconds)
                if not (paid or recipes[1:]) or job.seconds > seconds or not self.budget.affords(job.seconds):
                    break
                paid = self.run(subject, material, job, asked=False)
            return None if way.from_scratch else self._start_afresh(recipes[0], until - self.budget.planned)
        for name, needed in refused:
            self.budget.skip(name, f"its {max(1, round(needed)):,} s are more than the budget leaves for tuning")
