"""What features tell together, as they are added one by one.

An additive model gathers many weak signs, which trees do poorly. Boosted trees then look for
interactions. The order of the features and the choice of model never depend on a test row.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fairspark.measures.intervals import Shares
from fairspark.model.grouping import Array, Floats
from fairspark.proxy.areas import areas, lower_bounds
from fairspark.proxy.features import RANKS, Feature
from fairspark.proxy.sampling import CHOOSING, FITTING, TESTING, Sample
from fairspark.proxy.single import Encoding

_STEPS = (*range(1, 11), 15, 20, 30, 50, 100, 200, 500)
_MOST_TREES = 400
_ONE_STANDARD_ERROR = 0.16


@dataclass(frozen=True)
class Growth:
    """The features' places, strongest first, and the groups' test AUCs with the first so many of them."""

    order: Sequence[int]
    areas: dict[int, Shares]


def grow(sample: Sample, encodings: Sequence[Encoding], seed: int) -> Growth:
    strengths = [lower_bounds(encoding.area(FITTING)).max() for encoding in encodings]
    order = np.argsort(np.negative(strengths), kind="stable").tolist()
    steps = [*(step for step in _STEPS if step < len(order)), len(order)]
    models = _Models(sample, [sample.features[n] for n in order], [encodings[n] for n in order], seed)
    additive = models.additive(steps)
    whole, trees_help = models.with_trees(additive[-1], len(order))
    scores = [
        models.with_trees(own, step)[0] if trees_help and step > 1 else own
        for step, own in zip(steps[:-1], additive, strict=False)
    ]
    tested = (models.area(own, models.testing) for own in (*scores, whole))
    return Growth(order, dict(zip(steps, tested, strict=True)))


class _Models:
    """Rows are in the order of their folds. Scores have a line for each group and a column for each row."""

    def __init__(
        self, sample: Sample, features: Sequence[Feature], encodings: Sequence[Encoding], seed: int
    ) -> None:
        self._sample, self._features, self._encodings, self._seed = sample, features, encodings, seed
        self._rows = np.argsort(sample.fold, kind="stable")
        self._group = sample.group[self._rows]
        choosing, testing = np.searchsorted(sample.fold[self._rows], [CHOOSING, TESTING])
        self.fitting, self.choosing = slice(choosing), slice(choosing, testing)
        self.testing = slice(testing, None)

    def area(self, scores: Floats, rows: slice) -> Shares:
        return areas(scores[:, rows], self._group[rows], self._sample.weights)

    def additive(self, steps: Sequence[int]) -> Array:
        """By step: a linear discriminant on each feature's log odds and normal score."""
        sample, known = self._sample, slice(self.testing.start)
        weight = sample.weights[self._group[known]]
        weight = (weight / weight.sum()).astype(np.float32)
        odds = [encoding.log_odds() for encoding in self._encodings]
        slots = [(sample.fold * each.counts.shape[1] + each.level)[self._rows] for each in self._encodings]
        terms = np.empty((2 * len(odds), len(self._rows)), np.float32)
        terms[1::2] = [_normal_scores(feature, len(self._rows))[self._rows] for feature in self._features]
        scores = np.empty((len(steps), len(sample.groups), len(self._rows)), np.float32)
        for group in range(len(sample.groups)):
            for place, (own, slot) in enumerate(zip(odds, slots, strict=True)):
                terms[2 * place] = own[group].take(slot)
            terms -= (terms[:, known] @ weight)[:, None]
            is_member = self._group[known] == group
            target = ((is_member - is_member @ weight) * np.sqrt(weight)).astype(np.float32)
            scores[:, group] = self._coefficients(terms[:, known] * np.sqrt(weight), target, steps) @ terms
        return scores

    def _coefficients(self, terms: Array, target: Array, steps: Sequence[int]) -> Array:
        """A step keeps an earlier step's model if that predicts better, so noise cannot drown a proxy."""
        parts = [(terms[:, rows], target[rows]) for rows in (self.fitting, self.choosing)]
        (gram, moments), (held_gram, held_moments) = (((x @ x.T).astype(float), x @ y) for x, y in parts)
        ridge = np.diag((np.diag(gram + held_gram) + 1e-6) * (1e-4 + 10 / len(target)))
        coefficients, best, least = np.zeros((len(steps), len(terms)), np.float32), np.empty(0), np.inf
        for number, step in enumerate(steps):
            used = slice(2 * step)
            trial = np.linalg.solve((gram + ridge)[used, used], moments[used])
            error = trial @ held_gram[used, used] @ trial - 2 * trial @ held_moments[used]
            if error <= least:
                all_known = (gram + held_gram + ridge)[used, used], (moments + held_moments)[used]
                best, least = np.linalg.solve(*all_known), error
            coefficients[number, : len(best)] = best
        return coefficients

    def with_trees(self, additive: Floats, features: int) -> tuple[Floats, bool]:
        """Each group's better scores, and whether any of them are the trees'."""
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import threadpool_limits  # type: ignore[import-untyped,unused-ignore]

        fitting, choosing, groups = self.fitting, self.choosing, len(additive)
        if choosing.start == choosing.stop or not self._sample.sampled.all():
            return additive, False
        ordinals = [feature.ordinal()[self._rows] for feature in self._features[:features]]
        inputs = np.array([*ordinals, *additive], float).T
        trees = HistGradientBoostingClassifier(
            learning_rate=0.4,
            max_iter=max(_MOST_TREES // groups, 10),
            l2_regularization=1.0,
            early_stopping=True,
            n_iter_no_change=5,
            tol=1e-3,
            random_state=self._seed,
        )
        # Trees this small gain little from threads, and crawl when those share cores with Spark.
        with threadpool_limits(1, "openmp"):
            held = {"X_val": inputs[choosing], "y_val": self._group[choosing]}
            trees.fit(inputs[fitting], self._group[fitting], **held)

            def predict(rows: slice) -> Floats:
                joint = trees.predict_proba(inputs[rows]) * self._sample.weights
                return np.asarray(joint.T / joint.sum(1))

            scores = additive.copy()
            scores[:, choosing] = predict(choosing)
            at_least = self.area(scores, choosing).limits(_ONE_STANDARD_ERROR)[0]
            better = at_least > self.area(additive, choosing).value
            if better.any():
                scores[better, self.testing] = predict(self.testing)[better]
        return scores, bool(better.any())


def _normal_scores(feature: Feature, rows: int) -> Floats:
    """A term that works even where a feature tells nothing alone, and only cancels another's noise."""
    if feature.rank is None:
        return np.zeros(rows)
    counts = np.bincount(feature.rank, minlength=RANKS)[:RANKS]
    middle = (np.cumsum(counts) - counts / 2 + 0.5) / (counts.sum() + 1)
    return np.asarray(np.r_[ndtri(middle), 0.0][feature.rank])
