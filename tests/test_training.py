"""The loop and its parts, each against the same run without it. Penalties and samplers run in a plain PyTorch loop."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from headstart import L1, L2, L2SP, CurriculumSampler, DANNLoss, Distillation, EarlyStopping, StagedSampler, margin_loss
from headstart.errors import DivergedError
from headstart.training import checkpoint, shallow
from headstart.training.augment import augmented
from headstart.training.curriculum import Shuffled, in_batches
from headstart.training.loop import Group, Run, train
from headstart.training.shallow import joint_embedding


def network(seed=0, width=20, classes=3):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, classes))


def rows(*arguments, **options):
    return tuple(map(torch.tensor, blobs(*arguments, **options)))


def plain_loop(model, X, y, extra=lambda X, scores: 0, steps=150, rate=0.01):
    optimizer = torch.optim.Adam(model.parameters(), rate)
    for _ in range(steps):
        scores = model(X)
        (nn.functional.cross_entropy(scores, y) + extra(X, scores)).backward()
        optimizer.step()
        optimizer.zero_grad()
    return model


def accuracy(model, X, y):
    return (model(X).argmax(1) == y).float().mean().item()


def test_l1_zeroes_the_useless_coefficients_and_l2_only_shrinks_them():
    torch.manual_seed(0)
    X = torch.randn(100, 20)
    y = 2 * X[:, :1] - X[:, 1:2] + 0.3 * torch.randn(100, 1)
    found = {}
    for name in ("none", "l1", "l2"):
        model = nn.Linear(20, 1)
        optimizer, lasso, ridge = torch.optim.SGD(model.parameters(), 0.1), L1(model, 0.2), L2(model, 1.0)
        for _ in range(200):
            (nn.functional.mse_loss(model(X), y) + (ridge() if name == "l2" else 0)).backward()
            optimizer.step()
            optimizer.zero_grad()
            if name == "l1":
                lasso.shrink(0.1)
        found[name] = model.weight.detach()[0]
    assert found["l1"].nonzero().ravel().tolist() == [0, 1]
    assert found["none"].all() and found["l2"].all() and found["l2"].norm() < 0.8 * found["none"].norm()
    assert L1([torch.tensor([[1.0, -2.0]])], 0.5)() == 1.5


def test_l2sp_and_distillation_keep_more_of_the_source_task():
    X, y = rows(300)
    source = plain_loop(network(), X, y)
    torch.manual_seed(1)
    new = X[:60] + 0.5 * torch.randn(60, 20)
    labels = (new[:, 0] > 0).long()

    def kept(term):
        model = copy.deepcopy(source)
        body, head = model[:2], nn.Linear(32, 2)
        extra = term(model, body)
        plain_loop(nn.Sequential(body, head), new, labels, lambda X, _: extra(X), steps=300, rate=0.03)
        assert accuracy(nn.Sequential(body, head), new, labels) > 0.9
        return nn.functional.cross_entropy(model(X), y).item()

    def near_weights(model, body):
        penalty = L2SP(body, 0.1)
        return lambda X: penalty()

    def near_outputs(model, body):
        teacher = Distillation(model, 1.0)
        return lambda X: teacher(X, model(X))

    plain = kept(lambda *_: lambda X: 0)
    assert kept(near_weights) < plain / 3 and kept(near_outputs) < plain / 3


def test_early_stopping_returns_to_the_best_epoch():
    (X, y), held = rows(30, noise=4), rows(300, noise=4, seed=1)
    model = network()
    stopping, optimizer = EarlyStopping(model, patience=5), torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(200):
        nn.functional.cross_entropy(model(X), y).backward()
        optimizer.step()
        optimizer.zero_grad()
        if stopping(nn.functional.cross_entropy(model(held[0]), held[1]).item()):
            break
    stopping.restore()
    stopped, unstopped = (
        nn.functional.cross_entropy(each(held[0]), held[1]) for each in (model, plain_loop(network(), X, y))
    )
    assert stopped.item() == min(stopping.losses) and stopped < 0.8 * unstopped and len(stopping.losses) < 50


def test_easy_first_wins_under_label_noise_and_a_short_budget():
    def score(seed, order):
        (X, y), test = rows(240, noise=1.5, seed=seed), rows(600, noise=1.5, seed=50)
        noisy = torch.tensor(
            np.where(np.random.default_rng(seed).random(240) < 0.4, (y.numpy() + 1 + np.arange(240) // 3 % 2) % 3, y)
        )
        probe = plain_loop(nn.Linear(20, 3), X, noisy, steps=30)
        difficulty = nn.functional.cross_entropy(probe(X), noisy, reduction="none").detach()
        sampler = CurriculumSampler(difficulty, 4, order=order, until=2, classes=noisy) if order else Shuffled(240)
        model = network(seed)
        optimizer = torch.optim.Adam(model.parameters(), 0.02)
        for epoch in range(4):
            sampler.set_epoch(epoch)
            for inputs, labels in DataLoader(TensorDataset(X, noisy), 16, sampler=sampler):
                nn.functional.cross_entropy(model(inputs), labels).backward()
                optimizer.step()
                optimizer.zero_grad()
        return accuracy(model, *test)

    means = {order: np.mean([score(seed, order) for seed in range(3)]) for order in ("easy", "random", "hard", None)}
    assert means["easy"] > max(means["random"], means[None]) + 0.05 and means["hard"] < means["random"]


@given(
    st.integers(2, 200), st.integers(1, 6), st.sampled_from(["linear", "root", "square", "step"]), st.integers(1, 40)
)
def test_a_curriculum_grows_to_every_row_and_batches_lose_none(count, epochs, pace, size):
    difficulty = np.random.default_rng(count).random(count)
    sampler, met = CurriculumSampler(difficulty, epochs, pace=pace), []
    for epoch in range(epochs):
        drawn = np.concatenate(in_batches(sampler, epoch, size, 1 + np.arange(count) % 7))
        assert len(drawn) == count and set(drawn) == set(np.argsort(difficulty)[: len(set(drawn))])
        met.append(len(set(drawn)))
    assert met == sorted(met) and met[-1] == count


def test_stages_switch_at_their_epochs():
    def met(**options):
        sampler = StagedSampler([5, 5, 7, 9], **options)
        return [sampler.set_epoch(epoch) or sorted(sampler) for epoch in range(5)]

    assert met(switch=[1, 3]) == [[0, 1], [2], [2], [3], [3]]
    assert met(switch=2, order="hard") == [[3], [3], [2], [2], [0, 1]]


def test_dann_loss_drops_a_shortcut_that_only_the_source_has():
    def drawn(count, seed, source):
        rng = np.random.default_rng(seed)
        y = np.arange(count) % 2
        shortcut = (2 * y - 1) * 2 + 4 if source else rng.normal(-4, 2, count)
        return torch.tensor(
            np.column_stack([2 * y - 1 + rng.normal(0, 0.4, count), shortcut]), dtype=torch.float32
        ), torch.tensor(y)

    (X, y), (new, truth), found = drawn(200, 0, True), drawn(200, 1, False), {}
    for strength in (0, 1):
        torch.manual_seed(0)
        body, head, loss = nn.Sequential(nn.Linear(2, 8), nn.Tanh()), nn.Linear(8, 2), DANNLoss(8, 32, strength)
        optimizer = torch.optim.Adam([*body.parameters(), *head.parameters(), *loss.parameters()], 0.01, (0.5, 0.9))
        for step in range(400):
            domain = loss(body(X), body(new), step / 400)
            (nn.functional.cross_entropy(head(body(X)), y) + domain).backward()
            optimizer.step()
            optimizer.zero_grad()
        found[strength] = accuracy(nn.Sequential(body, head), new, truth)
    assert found[1] > found[0] + 0.2


def test_squared_distance_collapses_and_the_margin_loss_does_not(monkeypatch):
    monkeypatch.setattr(shallow, "RATE", 0.03)
    (X, y), vectors = blobs(120, classes=4, noise=0.3), 2 * np.eye(4, dtype=np.float32) - 0.5
    spreads = {}
    for name, loss in (("margin", margin_loss), ("distance", lambda f, g, own: (f - g[own]).square().sum(1).mean())):
        f, g = joint_embedding(X / 5, y, vectors, 0, loss)
        spreads[name] = g.scores(vectors).std(0).sum(), f.scores(X / 5).std(0).sum()
        assert name != "margin" or ((f.scores(X / 5) @ g.scores(vectors).T).argmax(1) == y).mean() > 0.95
    assert max(np.divide(spreads["distance"], spreads["margin"])) < 0.1


class Objective(nn.Module):
    def __init__(self, fails_at=None):
        super().__init__()
        self.model, self.data, self.fails_at = network(), rows(64), fails_at

    def forward(self, batch, progress):
        if self.fails_at and progress > self.fails_at:
            raise SystemExit
        return nn.functional.cross_entropy(
            self.model(nn.functional.dropout(self.data[0][batch], 0.2)), self.data[1][batch]
        )


def run_of(objective, groups=None, **options):
    groups = groups or [Group(list(objective.parameters()), 0.01)]
    return Run(objective, groups, lambda epoch: in_batches(Shuffled(64), epoch, 16, np.ones(64)), 6, **options)


def test_a_killed_run_resumes_to_the_very_same_weights(monkeypatch):
    monkeypatch.setattr(checkpoint, "EVERY", 0)
    whole, resumed = run_of(Objective()), run_of(Objective(), checkpoint=checkpoint.Checkpoint("resumed"))
    train(whole)
    with pytest.raises(SystemExit):
        train(run_of(Objective(fails_at=0.6), checkpoint=checkpoint.Checkpoint("resumed")))
    train(resumed)
    assert resumed.losses == whole.losses[3:] and whole.losses[-1] < whole.losses[0] / 3
    assert all(map(torch.equal, whole.objective.parameters(), resumed.objective.parameters()))
    resumed.checkpoint.path.write_bytes(b"damaged")
    again = run_of(Objective(), checkpoint=resumed.checkpoint)
    train(again)
    assert again.losses == whole.losses


def test_a_group_waits_for_its_start_and_global_state_is_left_alone():
    from accelerate.state import is_initialized

    objective = Objective(fails_at=0.5)
    first, last, state = objective.model[0].weight.clone(), objective.model[2].weight.clone(), torch.get_rng_state()
    groups = [
        Group(list(objective.model[0].parameters()), 0.01, 0.5),
        Group(list(objective.model[2].parameters()), 0.01),
    ]
    with pytest.raises(SystemExit):
        train(run_of(objective, groups))
    assert torch.equal(first, objective.model[0].weight) and not torch.equal(last, objective.model[2].weight)
    assert torch.equal(state, torch.get_rng_state()) and not is_initialized()


def test_divergence_is_raised():
    objective = Objective()
    with pytest.raises(DivergedError):
        train(run_of(objective, [Group(list(objective.parameters()), 1e30)]))


@pytest.mark.parametrize(
    "name, shape", [("pixel_values", (8, 3, 32, 24)), ("input_features", (8, 80, 50)), ("input_values", (8, 900))]
)
def test_augmentation_changes_each_input_a_little(name, shape):
    torch.manual_seed(0)
    values = torch.linspace(0, 1, int(np.prod(shape))).reshape(shape)
    changed = augmented({name: values}, "light")[name]
    assert changed.shape == shape and 0 < (changed - values).abs().mean() < 0.05
    assert augmented({name: values}, "none")[name] is values
