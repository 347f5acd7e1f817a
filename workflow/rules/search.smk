# The parameter search: space-filling sampling, Bayesian optimisation, confirmation and
# simplification. Trials run in memory, and only their test results are stored.

from stereodev.experiments.search.feasibility import describe_search_size
from stereodev.experiments.search.goals import (
    build_goals,
    build_search_base_config,
    list_goal_file_names,
    list_optimization_tasks,
)

SAMPLING_SETTINGS = [*TRAINING_SETTINGS, "tests", "hypotheses"]
SAMPLING_SETTINGS += qualify_keys("search", "seed", "seeds", "hypotheses", "datasets", "space")
OPTIMIZATION_SETTINGS = [*SAMPLING_SETTINGS, *qualify_keys("statistics", "margin", "barely_learns")]
OPTIMIZATION_SETTINGS += qualify_keys("search", "trials", "give_up")
CONFIRMATION_SETTINGS = [*OPTIMIZATION_SETTINGS, "statistics", "search.confirmation_seeds"]

OPTIMIZATION_TASKS = GOALS = SEARCH_SCENES = []
with defer_errors("search"):
    OPTIMIZATION_TASKS = [
        register_variant(task.goal, params={"seek": task})
        for task in list_optimization_tasks(CONFIG)
    ]
    GOALS = [register_variant(goal, params={"goal": goal}) for goal in build_goals(CONFIG)]
    SEARCH_SCENES = register_scenes(build_search_base_config(CONFIG))
SEARCH_STRIPS = get_outputs(rules.scene, scene=SEARCH_SCENES)
SHARDS = list_block_ranges(CONFIG.search.settings, 32)  # each job's range of parameter-set indices
ROUNDS = range(1, CONFIG.search.rounds + 1)


rule search_map:
    """Evaluate every claim at each space-filling parameter set in one shard."""
    input:
        scenes=SEARCH_STRIPS,
    output:
        "<cache>/search_map/{key}/{shard}/map_trials.parquet",
    log:
        "<cache>/search_map/{key}/{shard}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*SAMPLING_SETTINGS),
    run:
        run_step(input, output, wildcards, log)


rule search_shares:
    """Compute the fraction of parameter sets where each claim holds, and each factor's effect."""
    input:
        map=get_outputs(rules.search_map, shard=SHARDS),
    output:
        declare_tables(
            "<cache>/search_shares/{key}",
            "search_settings",
            "search_map",
            "search_shares",
            "search_factors",
        ),
    log:
        "<cache>/search_shares/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*SAMPLING_SETTINGS, "statistics"),
    run:
        run_step(input, output, wildcards, log)


rule search_round:
    """Run one round of Bayesian optimisation for one task."""
    input:
        map=get_outputs(rules.search_map, shard=SHARDS),
        rounds=lambda wildcards: get_outputs(
            rules.search_round, seek=wildcards.seek, round=range(1, int(wildcards.round))
        ),
        scenes=SEARCH_STRIPS,
    output:
        "<cache>/search_round/{key}/{seek}/{round}/round_trials.parquet",
    log:
        "<cache>/search_round/{key}/{seek}/{round}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*OPTIMIZATION_SETTINGS),
    run:
        run_step(input, output, wildcards, log)


rule search_winner:
    """Select the best candidate of an optimisation task, and score it on held-out seeds."""
    input:
        map=get_outputs(rules.search_map, shard=SHARDS),
        rounds=get_outputs(rules.search_round, round=ROUNDS),
        scenes=SEARCH_STRIPS,
    output:
        "<cache>/search_winner/{key}/{seek}/winner_scores.parquet",
    log:
        "<cache>/search_winner/{key}/{seek}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*CONFIRMATION_SETTINGS),
    run:
        run_step(input, output, wildcards, log)


rule search_confirmation:
    """Test the best candidates of all tasks in one Holm family."""
    input:
        scores=get_outputs(rules.search_winner, seek=OPTIMIZATION_TASKS),
    output:
        "<cache>/search_confirmation/{key}/winners.parquet",
    log:
        "<cache>/search_confirmation/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*CONFIRMATION_SETTINGS),
    run:
        run_step(input, output, wildcards, log)


rule search_simplify:
    """Simplify a confirmed candidate, and score the result on new held-out seeds.

    The candidate's factors are reverted to their base values as long as its claims still hold.
    """
    input:
        winners=get_outputs(rules.search_confirmation),
        scenes=SEARCH_STRIPS,
    output:
        "<cache>/search_simplify/{key}/{goal}/simplified_scores.parquet",
    log:
        "<cache>/search_simplify/{key}/{goal}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*CONFIRMATION_SETTINGS),
    run:
        run_step(input, output, wildcards, log)


rule search_best:
    """Compare each model with ND, using the best parameter set of each model."""
    input:
        map=get_outputs(rules.search_map, shard=SHARDS),
        rounds=get_outputs(rules.search_round, seek=OPTIMIZATION_TASKS, round=ROUNDS),
        scenes=SEARCH_STRIPS,
    output:
        declare_tables("<cache>/search_best/{key}", "search_best"),
    log:
        "<cache>/search_best/{key}/job.log",
    resources:
        **ON_CLUSTER,
    params:
        settings=select_settings(*CONFIRMATION_SETTINGS),
    run:
        run_step(input, output, wildcards, log)


rule search_results:
    """Confirm the simplified candidates, and write each goal's config."""
    input:
        rounds=get_outputs(rules.search_round, seek=OPTIMIZATION_TASKS, round=ROUNDS),
        winners=get_outputs(rules.search_confirmation),
        winner_scores=get_outputs(rules.search_winner, seek=OPTIMIZATION_TASKS),
        simplified_scores=get_outputs(rules.search_simplify, goal=GOALS),
        shares=get_outputs(rules.search_shares, "search_shares.parquet"),
    output:
        declare_tables(
            "<cache>/search_results/{key}",
            "search",
            "search_confirmation",
            "search_runs",
            "search_trials",
        ),
        "<cache>/search_results/{key}/search.txt",
        [f"<cache>/search_results/{{key}}/{name}" for name in list_goal_file_names(CONFIG)],
    log:
        "<cache>/search_results/{key}/job.log",
    localrule: True
    params:
        settings=select_settings(*CONFIRMATION_SETTINGS, "scenes", "plugin_files"),
    run:
        run_step(input, output, wildcards, log)


rule search_figures:
    """Plot the sampled verdicts, the optimisation trials and the best candidates."""
    input:
        shares=get_outputs(rules.search_shares, "search_shares.parquet"),
        factors=get_outputs(rules.search_shares, "search_factors.parquet"),
        trials=get_outputs(rules.search_results, "search_trials.parquet"),
        confirmation=get_outputs(rules.search_results, "search_confirmation.parquet"),
    output:
        declare_figures(
            "<cache>/search_figures/{key}",
            "search_map",
            "search_factors",
            "search_trials",
            "search_winners",
            category="search",
        ),
    log:
        "<cache>/search_figures/{key}/job.log",
    localrule: True
    params:
        settings=select_settings("statistics.alpha"),
    run:
        run_step(input, output, wildcards, log)


register_part(
    "search", rules.search_shares, rules.search_best, rules.search_results, rules.search_figures
)
PREFLIGHT_CHECKS["search"] = lambda: [describe_search_size(CONFIG)]
