import pytest

from stereodev.data.scenes.validation import validate_geometry

_validated_inputs = set()


@pytest.fixture(scope="module", autouse=True)
def validation_cache():
    """Cache the successful `validate_geometry` calls of `load_scene`.

    Many tests and file formats give identical arrays.
    """

    def validate_geometry_with_cache(*arguments):
        *arrays, _ = arguments  # the units affect only the error message
        key = tuple((array.dtype, array.shape, array.tobytes()) for array in arrays)
        if key not in _validated_inputs:
            validate_geometry(*arguments)
            _validated_inputs.add(key)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(
            "stereodev.data.scenes.pairs.validate_geometry", validate_geometry_with_cache
        )
        yield
