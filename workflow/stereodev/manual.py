"""Access to the pages of the manual, which are installed with the package."""

from pathlib import Path

from stereodev.errors import InputError
from stereodev.io.paths import PROJECT_DIRECTORY


def list_pages() -> dict[str, Path]:
    return {
        "readme": PROJECT_DIRECTORY / "README.md",
        **{path.stem: path for path in sorted(PROJECT_DIRECTORY.glob("docs/*.md"))},
        "config": PROJECT_DIRECTORY / "config" / "README.md",
        "changelog": PROJECT_DIRECTORY / "CHANGELOG.md",
    }


def format_contents() -> str:
    """Return the table of contents: the name and title of each page."""
    titles = {name: read_page(name).partition("\n")[0].lstrip("# ") for name in list_pages()}
    lines = [f"  {name:<14}{title}" for name, title in titles.items()]
    return "\n".join(
        [
            f"The manual starts at {PROJECT_DIRECTORY / 'README.md'}",
            "`stereodev manual PAGE` shows:",
            *lines,
        ]
    )


def read_page(page: str) -> str:
    """Return the text of `page`, which is a name or a link such as `docs/scenes.md`."""
    name = page.lower().removeprefix("docs/").removesuffix(".md")
    if name not in list_pages():
        raise InputError(f"The manual has no page {page!r}. It has {', '.join(list_pages())}.")
    return list_pages()[name].read_text(encoding="utf-8")
