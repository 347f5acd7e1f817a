"""Construction of a study's claims from the hypotheses in its config."""

from collections.abc import Iterable

from stereodev.config.base import match_choice
from stereodev.config.config import Config
from stereodev.config.hypotheses import USER_DEFINED, UserHypothesis
from stereodev.config.viewing import NORMAL
from stereodev.stats.claim_definitions import (
    BEATS,
    MATCHES,
    PAPER_CLAIMS,
    Claim,
    expand_hypothesis,
    set_shared_items,
)
from stereodev.transforms.schedules import list_model_names


def build_study_claims(config: Config) -> list[Claim]:
    """Return the user-defined claims of `config`, followed by the paper's claims.

    If `config` has no hypotheses and cannot test the paper's claims, the returned claims instead
    state that each other model beats the first model of `config`.
    """
    hypotheses, (first_model, *other_models) = config.hypotheses, list_model_names(config)
    has_paper_claims = can_test_paper_claims(config)
    if not (hypotheses or has_paper_claims):
        hypotheses = tuple(
            UserHypothesis(model=(model,), beats=(first_model,)) for model in other_models
        )
    claims = [
        claim
        for number, hypothesis in enumerate(hypotheses, 1)
        for claim in build_user_claims(hypothesis, number, config)
    ]
    if has_paper_claims or not claims:
        claims += PAPER_CLAIMS
    return set_shared_items(claims, config.stimuli.shared_items)


def can_test_paper_claims(config: Config) -> bool:
    """Return whether `config` has the models and the data set of any of the paper's claims."""
    models = set(list_model_names(config))
    return any(
        {comparison.model, comparison.baseline} <= models and comparison.dataset in config.datasets
        for comparison in (claim.comparison for claim in PAPER_CLAIMS)
    )


def build_user_claims(hypothesis: UserHypothesis, number: int, config: Config) -> list[Claim]:
    """Return the claims of the user-defined `hypothesis`.

    `number` is the one-based index of `hypothesis` in `config.hypotheses`. Raises ValueError with
    one line for each model, data set or test that `config` does not define.
    """
    errors = []

    def resolve_names(
        names: tuple[str, ...], choices: Iterable[str], kind: str, hint: str = ""
    ) -> tuple[str, ...]:
        resolved = []
        for name in names:
            try:
                resolved.append(match_choice(name, choices, kind))
            except ValueError as error:
                errors.append(f"{error}{hint}")
        return tuple(dict.fromkeys(resolved))

    model_names = list_model_names(config)
    models = resolve_names(hypothesis.model, model_names, "model")
    baselines = resolve_names(hypothesis.beats + hypothesis.matches, model_names, "model")
    datasets = resolve_names(hypothesis.dataset or config.datasets, config.datasets, "data set")
    tests = resolve_names(
        hypothesis.test, [NORMAL, *config.tests], "test", "; or add it under tests"
    )
    if errors:
        raise ValueError("\n".join(errors))
    if overlap := set(models) & set(baselines):
        raise ValueError(f"'{min(overlap)}' is compared with itself")
    kind = BEATS if hypothesis.beats else MATCHES
    statement = f"{', '.join(models)} {kind} {', '.join(baselines)}"
    statement += f" on {', '.join(datasets)}" * bool(hypothesis.dataset)
    statement += f", test {', '.join(tests)}" * (tests != (NORMAL,))
    hypothesis_id = hypothesis.id or f"{USER_DEFINED}{number}"
    return expand_hypothesis(
        hypothesis_id, statement, kind, models, baselines, datasets, tests, hypothesis.family
    )
