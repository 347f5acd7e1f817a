"""Settings of the `natural` data set, whose items are strips of real stereo scenes."""

from stereodev.config.base import Float, Int, Section, define_setting

# The keys that determine which strips are extracted. The other keys apply when items are drawn.
STRIP_EXTRACTION_KEYS = [
    "stimuli.retina",
    "stimuli.min_disparity",
    "stimuli.max_disparity",
    "natural.min_known",
    "natural.max_variation",
    "natural.min_contrast",
    "natural.min_strips",
    "natural.max_strips",
]


class NaturalSettings(Section):
    """Settings that select usable strips from a scene and assign the strips to data splits."""

    min_known: Float = define_setting(
        1.0,
        "Minimum fraction of a strip's pixels with ground truth. Lower it for sparse laser scans",
        gt=0,
        le=1,
    )
    max_variation: Float = define_setting(
        1.0, "Maximum range of the true disparity within a strip", unit="pixels", ge=0
    )
    min_contrast: Float = define_setting(
        0.02,
        "Minimum standard deviation of a strip in each eye",
        unit="luminance",
        ge=1e-4,
        le=0.5,
    )
    contrast: Float = define_setting(
        0.15, "Standard deviation to which each strip is scaled", unit="luminance", gt=0, le=0.5
    )
    min_strips: Int = define_setting(
        100, "A scene with fewer usable strips is rejected", unit="strips", ge=1, le=1000
    )
    max_strips: Int = define_setting(
        8000, "Maximum number of strips kept from one scene", unit="strips", ge=1000, le=200_000
    )
    row_blocks: Int = define_setting(
        3,
        "Maximum number of row blocks in each of the four groups that a seed assigns to splits",
        ge=1,
        le=12,
    )
    row_gap: Float = define_setting(
        0.02,
        "Unused rows between two blocks, at least 4 rows",
        unit="fraction of the image height",
        ge=0,
        le=0.2,
    )
    split_by_scene_from: Int = define_setting(
        6,
        "Minimum number of scenes at which entire scenes are assigned to splits",
        unit="scenes",
        ge=3,
    )
