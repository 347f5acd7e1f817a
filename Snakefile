include: "workflow/Snakefile"


rule default:
    """The same as `all`. An included rule can't be the default target."""
    default_target: True
    input:
        lambda wildcards: get_target_inputs(*CONFIG.parts),
