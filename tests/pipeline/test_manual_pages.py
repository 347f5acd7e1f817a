import pytest

from stereodev import manual
from stereodev.errors import InputError


def test_read_page_accepts_name_or_link_and_rejects_other_paths():
    assert manual.read_page("scenes") == manual.read_page("docs/Scenes.md")
    assert manual.read_page("scenes").startswith("# Real scenes")
    with pytest.raises(InputError, match=r"no page '\.\./LICENSE'.* scenes"):
        manual.read_page("../LICENSE")
