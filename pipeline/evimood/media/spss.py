"""The cases of an SPSS .sav file, as text."""

import io
import re

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.workbooks import Cells, as_shown


def read_cases(source: Source) -> tuple[list[Cells], dict[str, dict[str, str]]]:
    """The variables' names and then each case, and each variable's labels by value.

    System-missing and user-missing values are blank.
    """
    import pyreadstat

    with source.open(limits.TABLE_BYTES) as (file, _):
        content = io.BytesIO(file.read())
    try:
        variables, about = pyreadstat.read_sav(content, output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as e:
        raise DamagedInputError(
            f"it is cut off, corrupt, locked with a password or not an SPSS file ({e}). "
            "Save it again from SPSS, in Unicode mode and without a password"
        ) from None
    formats = {name: _padding(about.original_variable_types.get(name)) for name in variables}
    columns = [
        [name, *(as_shown(value, formats[name]) for value in values)]
        for name, values in variables.items()
    ]
    labels = {
        name: {as_shown(value, formats[name]): label for value, label in by_value.items()}
        for name, by_value in about.variable_value_labels.items()
    }
    return [list(case) for case in zip(*columns, strict=True)], labels


def _padding(spss_format: str | None) -> str | None:
    """SPSS's format N3 shows 7 as 007, as Excel's 000 does."""
    padded = re.fullmatch(r"N(\d+)(\.0)?", spss_format or "")
    return "0" * int(padded[1]) if padded else None
