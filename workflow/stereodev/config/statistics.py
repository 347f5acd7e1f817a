"""Settings of the statistical tests that determine the verdicts."""

from stereodev.config.base import Float, Section, define_setting


class StatisticsSettings(Section):
    """Settings of the statistical tests of the developmental study."""

    alpha: Float = define_setting(
        0.05, "Two-tailed significance level of tests and intervals", gt=0, lt=1
    )
    margin: Float = define_setting(
        0.1,
        "Equivalence margin, as a fraction of the baseline's RMSE, within which a model "
        "`matches` the baseline or RD gains nothing",
        gt=0,
        lt=1,
    )
    power: Float = define_setting(0.8, "Target power in the `power` table", ge=0.5, lt=1)
    effect: Float = define_setting(
        0.1,
        "Effect size in the `power` table, as a fraction of the baseline's RMSE",
        gt=0,
        le=1,
    )
    barely_learns: Float = define_setting(
        0.8,
        "A comparison is between networks at chance, and gets no verdict, if both models' RMSE "
        "exceeds this fraction of the RMSE of predicting the mean",
        gt=0,
    )
