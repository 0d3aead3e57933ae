"""Each head against what it should equal, and against doing without it."""

import numpy as np
import pytest
from samples import blobs
from scipy import sparse
from sklearn import linear_model, metrics
from sklearn.ensemble import ExtraTreesRegressor

from headstart import Classifier, Regressor
from headstart.heads import links
from headstart.heads.blend import fit_blend
from headstart.heads.discriminant import Discriminant
from headstart.heads.logistic import Logistic
from headstart.heads.metrics import FOR_LABELS, Answers, wilson
from headstart.heads.ridge import Ridge
from headstart.heads.spectrum import Spectrum
from headstart.heads.trees import Trees
from headstart.methods import METHODS


@pytest.mark.parametrize("learner", [Ridge, Discriminant])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("width", [8, 90])
def test_closed_form_scores_equal_refitting_without_the_group(learner, form, width):
    features, labels = blobs(36, width=width)
    features, targets, groups = (
        form(features.astype(float)),
        np.eye(3)[labels],
        np.random.default_rng(0).integers(0, 14, 36),
    )
    closed = learner(Spectrum(features), targets).left_out(2.0, groups, np.arange(36))
    for group in set(groups):
        refitted = (
            learner(Spectrum(features[groups != group]), targets[groups != group])
            .head(2.0)
            .scores(features[groups == group])
        )
        difference = closed[groups == group] - refitted
        np.testing.assert_allclose(difference - difference.mean(1, keepdims=True), 0, atol=1e-3)


def test_ridge_and_logistic_equal_scikit_learns():
    features, labels = blobs(90, noise=3)
    targets = np.eye(3, dtype=np.float32)[labels]
    np.testing.assert_allclose(
        Ridge(Spectrum(features), targets).head(5).weights.T,
        linear_model.Ridge(5).fit(features, targets).coef_,
        atol=1e-4,
    )
    ours = links.predict("class", Logistic(features, targets, "class", 0).head(5).scores(features))
    np.testing.assert_allclose(
        ours, linear_model.LogisticRegression(C=0.2).fit(features, labels).predict_proba(features), atol=0.04
    )


def test_l1_zeroes_useless_weights_and_l2_does_not():
    features = np.random.default_rng(0).standard_normal((300, 30)).astype(np.float32)
    targets = np.eye(2, dtype=np.float32)[(features[:, 0] + features[:, 1] > 0).astype(int)]
    l2, elastic, l1 = (Logistic(features, targets, "class", share).head(12).weights.any(1) for share in (0, 0.5, 1))
    assert list(np.flatnonzero(l1)) == [0, 1]
    assert 2 < elastic.sum() < l2.sum() == 30


def test_trees_as_arrays_equal_the_trees():
    features, labels = blobs(600)
    forest = ExtraTreesRegressor(7, min_samples_leaf=3, random_state=0).fit(features, labels)
    scores = Trees.averaging(forest.estimators_, labels[:, None], "number").scores(features)
    np.testing.assert_allclose(scores[:, 0] + labels.mean(), forest.predict(features), atol=1e-5)


def chequers(count, seed):
    """No line parts these classes, and one label in ten is wrong."""
    rng = np.random.default_rng(seed)
    features = rng.uniform(-1, 1, (count, 3))
    return features, ((features[:, 0] > 0.3) ^ (features[:, 1] > -0.2)) ^ (rng.random(count) < 0.1)


@pytest.mark.parametrize("method", ["tree", "forest", "boosting", "kernel"])
def test_non_linear_heads_beat_ridge_where_no_line_will_do(method):
    ours, ridge = (
        Classifier(method=each).fit(*chequers(400, 0)).score(*chequers(2000, 1)) for each in (method, "ridge")
    )
    assert ours > ridge + 0.12


def test_pruning_beats_the_whole_tree():
    pruned, whole = (
        Classifier(method="tree", settings=each).fit(*chequers(400, 0)).score(*chequers(2000, 1))
        for each in ({}, {"strength": 1e-9})
    )
    assert pruned > whole + 0.02


def test_the_discriminant_finds_the_middle_class_that_ridge_masks():
    labels = np.arange(300) % 5
    features = np.column_stack([labels * 4, 0 * labels]) + np.random.default_rng(0).standard_normal((300, 2))
    ours, ridge = (
        Classifier(method=each).fit(features, labels).report_["estimate"]["value"] for each in ("discriminant", "ridge")
    )
    assert ours > 0.9 and ours > ridge + 0.02


def test_whitening_beats_plain_logistic_regression_when_a_nuisance_dominates():
    def draw(seed):
        features, labels = blobs(200, classes=10, width=60, noise=1.5, seed=seed)
        nuisance = np.random.default_rng(seed).standard_normal((200, 3)) @ np.random.default_rng(7).normal(
            0, 6, (3, 60)
        )
        return features + nuisance, labels

    ours, plain = (Classifier(method=each).fit(*draw(0)).evaluate(*draw(1)) for each in ("whitened", "logistic"))
    assert ours["log_loss"] < plain["log_loss"] - 0.05


@pytest.mark.parametrize("method", [name for name, each in METHODS.items() if not each.needs and name != "class-names"])
def test_every_head_learns_each_task_that_it_applies_to(method):
    (features, labels), (new, truth) = blobs(120, width=6, noise=0.5), blobs(120, width=6, noise=0.5, seed=1)
    assert Classifier(method=method).fit(features, labels).score(new, truth) > 0.8
    if method not in ("discriminant", "whitened"):
        several, their_truth = (np.column_stack([each == 0, each < 2]) for each in (labels, truth))
        assert Classifier(method=method).fit(features, several).score(new, their_truth) > 0.75
        assert Regressor(method=method).fit(features, 50 + 9 * features[:, 0]).score(new, 50 + 9 * new[:, 0]) > 0.8


def test_the_blend_beats_each_member_and_gives_noise_no_weight():
    rng = np.random.default_rng(0)
    targets = np.eye(3)[rng.integers(0, 3, 3000)]
    scores = np.float32([signal * targets + rng.standard_normal(targets.shape) for signal in (1, 1, 0)])
    weights, bias = fit_blend("class", scores, targets, np.zeros(3))
    blended = links.losses("class", np.tensordot(weights, scores, 1) + bias, targets).mean()
    assert blended < min(links.losses("class", each, targets).mean() for each in scores) - 0.1
    np.testing.assert_allclose(weights, [1, 1, 0], atol=0.1)


def test_probabilities_are_calibrated():
    model = Classifier(method="ridge").fit(*blobs(600, classes=5, noise=3))
    scores = model.evaluate(*blobs(5000, classes=5, noise=3, seed=1))
    assert 0.5 < scores["accuracy"] < 0.85 and scores["ece"] < 0.04


def rare(count, seed):
    rng = np.random.default_rng(seed)
    labels = rng.random(count) < 0.08
    return rng.standard_normal((count, 3)) + 0.9 * labels[:, None], np.where(labels, "defect", "fine")


@pytest.mark.parametrize("metric", ["balanced_accuracy", "macro_f1"])
def test_a_metric_for_rare_classes_improves_itself(metric):
    ours, plain = (
        Classifier(method="ridge", metric=each).fit(*rare(1500, 0)).evaluate(*rare(9000, 1))[metric]
        for each in (metric, None)
    )
    assert ours > plain + 0.02


def test_a_wanted_recall_is_reached_on_new_data():
    ours, plain = (
        Classifier(method="ridge", recall=each).fit(*rare(1500, 0)).evaluate(*rare(9000, 1))
        for each in ({"Defect": 0.95}, None)
    )
    assert plain["per_class"]["defect"]["recall"] < 0.4
    assert ours["per_class"]["defect"]["recall"] > 0.92 and ours["per_class"]["fine"]["recall"] > 0.25


def test_metrics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 200)
    predicted = links.predict("class", np.eye(4)[labels] + rng.standard_normal((200, 4)))
    given = predicted.argmax(1)
    expected = {
        "accuracy": metrics.accuracy_score(labels, given),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, given),
        "macro_f1": metrics.f1_score(labels, given, average="macro"),
        "auc": metrics.roc_auc_score(labels, predicted, multi_class="ovr"),
        "log_loss": metrics.log_loss(labels, predicted),
    }
    answers = Answers("class", np.eye(4)[labels], predicted, np.eye(4, dtype=bool)[given])
    assert {name: FOR_LABELS[name](answers) for name in expected} == pytest.approx(expected)
    assert wilson(0.8, 100) == pytest.approx((0.7112, 0.8666), abs=1e-4)
