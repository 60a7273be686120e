"""The cases of an SPSS .sav file, as text."""

import io
import json
import re
import subprocess
import sys

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.workbooks import Cells, as_shown

LabelledCases = tuple[list[Cells], dict[str, dict[str, str]]]


def read_cases(source: Source) -> LabelledCases:
    """The variables' names and then each case, and each variable's labels by value.

    System-missing and user-missing values are blank.
    """
    with source.open(limits.TABLE_BYTES) as (file, _):
        content = file.read()
    # A corrupt file can crash pyreadstat's C library, so it gets a process of its own.
    command = [sys.executable, "-P", "-m", __name__]
    reader = subprocess.run(command, input=content, capture_output=True, check=False)
    if reader.returncode:
        error_lines = reader.stderr.decode(errors="replace").strip().splitlines()
        cause = error_lines[-1].split(": ", 1)[-1] if error_lines else "its reader crashed"
        raise DamagedInputError(
            f"it is cut off, corrupt, locked with a password or not an SPSS file ({cause}). "
            "Save it again from SPSS, in Unicode mode and without a password"
        )
    cases, labels = json.loads(reader.stdout)
    return cases, labels


def _parsed(content: bytes) -> LabelledCases:
    import pyreadstat

    variables, metadata = pyreadstat.read_sav(io.BytesIO(content), output_format="dict")
    formats = {name: _padding(metadata.original_variable_types.get(name)) for name in variables}
    columns = [
        [name, *(as_shown(value, formats[name]) for value in values)]
        for name, values in variables.items()
    ]
    labels = {
        name: {as_shown(value, formats[name]): label for value, label in by_value.items()}
        for name, by_value in metadata.variable_value_labels.items()
    }
    return [list(case) for case in zip(*columns, strict=True)], labels


def _padding(spss_format: str | None) -> str | None:
    """SPSS's format N3 shows 7 as 007, as Excel's 000 does."""
    padded = re.fullmatch(r"N(\d+)(\.0)?", spss_format or "")
    return "0" * int(padded[1]) if padded else None


if __name__ == "__main__":
    json.dump(_parsed(sys.stdin.buffer.read()), sys.stdout)
