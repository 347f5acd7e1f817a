"""The types `Claim` and `Comparison`, and the claims of Dominguez and Jacobs."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from stereodev.config.stimuli import PAPER_DATASETS
from stereodev.config.viewing import NORMAL

BEATS, MATCHES, GAINS_NOTHING = "beats", "matches", "gains nothing over"
PAPER_FAMILY = "paper"
SHARED_ITEMS_SUFFIX = ", for one item set"  # appended to a claim's text if `stimuli.shared_items`


class Comparison(NamedTuple):
    """A paired test of `model` against `baseline`, and the Holm family that it belongs to."""

    dataset: str
    model: str
    baseline: str
    test: str = NORMAL
    family: str = PAPER_FAMILY


class Claim(NamedTuple):
    """The outcome that a hypothesis predicts for one comparison."""

    hypothesis: str  # the id of the hypothesis
    statement: str  # the text of the hypothesis
    kind: str  # BEATS, MATCHES or GAINS_NOTHING
    comparison: Comparison
    shared_items: bool = False  # whether the claim is limited to one item set that all seeds share

    @property
    def id(self) -> str:
        return "/".join([self.hypothesis, *self.comparison[:4]])

    @property
    def text(self) -> str:
        dataset, model, baseline, test, _ = self.comparison
        text = f"{model} {self.kind} {baseline} on {dataset}{f', test {test}' * (test != NORMAL)}"
        return text + SHARED_ITEMS_SUFFIX * self.shared_items

    @property
    def hypothesis_text(self) -> str:
        return self.statement + SHARED_ITEMS_SUFFIX * self.shared_items


def set_shared_items(claims: Iterable[Claim], shared_items: bool) -> list[Claim]:
    return [claim._replace(shared_items=shared_items) for claim in claims]


def expand_hypothesis(
    hypothesis_id: str,
    statement: str,
    kind: str,
    models: Iterable[str],
    baselines: Iterable[str],
    datasets: Iterable[str] = PAPER_DATASETS,
    tests: Iterable[str] = (NORMAL,),
    family: str = PAPER_FAMILY,
) -> list[Claim]:
    """Return one claim for each combination of `models`, `baselines`, `datasets` and `tests`."""
    return [
        Claim(hypothesis_id, statement, kind, Comparison(dataset, model, baseline, test, family))
        for model, baseline, dataset, test in product(models, baselines, datasets, tests)
    ]


_ORDERED_MODELS, _BAND_SKIPPING_MODELS = ("C2M", "F2M"), ("C-CF-CMF", "F-CF-CMF")
PAPER_CLAIMS = [
    *expand_hypothesis(
        "beats_nd", "Orderly stages beat seeing everything at once", BEATS, _ORDERED_MODELS, ["ND"]
    ),
    *expand_hypothesis("random", "Random stages gain nothing", GAINS_NOTHING, ["RD"], ["ND"]),
    *expand_hypothesis(
        "beats_rd", "Orderly stages beat random stages", BEATS, _ORDERED_MODELS, ["RD"]
    ),
    *expand_hypothesis(
        "order",
        "Orderly stages beat stages that skip a band",
        BEATS,
        _ORDERED_MODELS,
        _BAND_SKIPPING_MODELS,
        datasets=["solid"],
    ),
]
PAPER_HYPOTHESES = {claim.hypothesis: claim.statement for claim in PAPER_CLAIMS}
