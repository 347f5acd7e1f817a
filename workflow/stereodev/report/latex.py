"""LaTeX export of result tables."""

import pandas as pd

from stereodev.report.tables import format_cell

MAX_LATEX_ROWS = 1000
_TEXT_COMMANDS = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
_MATH_SYMBOLS = {"−": "-", "α": r"\alpha", "σ": r"\sigma", "ρ": r"\rho", "≥": r"\geq", "≤": r"\leq"}
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"\\text{command}{{}}" for character, command in _TEXT_COMMANDS.items()}
    | {character: f"${symbol}$" for character, symbol in _MATH_SYMBOLS.items()}
)


def format_latex_table(table: pd.DataFrame, name: str) -> str:
    """Format `table` as a LaTeX longtable with the caption `name`.

    `DataFrame.to_latex` does not enclose cells in braces, so LaTeX would parse a leading `[` or `*`
    as an argument of the preceding line break.
    """

    def format_row(values: tuple) -> str:
        return (
            " & ".join(f"{{{format_cell(value).translate(ESCAPES)}}}" for value in values) + r" \\"
        )

    numeric_columns = table.select_dtypes("number").columns
    alignment = "".join("r" if column in numeric_columns else "l" for column in table) or "l"
    lines = [
        rf"\begin{{longtable}}{{{alignment}}}",
        rf"\caption{{{name.translate(ESCAPES)}}} \\",
        *(r"\toprule", format_row(tuple(table.columns)), r"\midrule", r"\endhead"),
        *map(format_row, table.itertuples(index=False, name=None)),
        *(r"\bottomrule", r"\end{longtable}"),
    ]
    return "\n".join(lines) + "\n"
