"""The published RTTM files are there to be corrected, so an edit must outlive the next run."""

from pathlib import Path

from evimood.errors import EvimoodError
from evimood.runtime.digests import file_digest
from evimood.runtime.files import make_folder, read_json, write_json
from evimood.runtime.layout import Study
from evimood.runtime.progress import say

# In a corpus's features. Readers of a Parquet folder pass over a name that starts with "_".
RTTM_FOLDER = "turns/_rttm"
_DIGESTS = "written.json"


def note_as_written(folder: Path) -> None:
    """For a draft of an RTTM folder."""
    write_json(folder / _DIGESTS, {f.name: file_digest(f) for f in sorted(folder.glob("*.rttm"))})


def unedited_turns(folder: Path) -> list[Path]:
    """The files of an RTTM folder that are as Evimood wrote them."""
    files = _written(folder)
    return [*(file for file in files if files[file]), *folder.glob(_DIGESTS)]


def keep_edited_turns(study: Study) -> None:
    """Moves them to corrections/, where they count and where no run replaces them."""
    for folder in study.features.glob(f"*/{RTTM_FOLDER}/"):
        corrections = study.corrections / folder.relative_to(study.features).parts[0]
        for edited in (file for file, is_unedited in _written(folder).items() if not is_unedited):
            place = corrections / edited.name
            if place.exists() and file_digest(place) != file_digest(edited):
                raise EvimoodError(f"Both {edited} and {place} have your corrections. Delete one.")
            make_folder(corrections)
            edited.move(place)
            say(f"{edited.name} has your corrections, so it was moved to {corrections}.")


def _written(folder: Path) -> dict[Path, bool]:
    """Whether each is unedited."""
    try:
        digests = read_json(folder / _DIGESTS)
    except FileNotFoundError:
        return {}
    except ValueError:
        raise EvimoodError(
            f"{folder / _DIGESTS} is damaged. Move any RTTM file that you have corrected to "
            "corrections/<corpus>/, then delete that list."
        ) from None
    files = (file for file in folder.glob("*.rttm") if file.name in digests)
    return {file: file_digest(file) == digests[file.name] for file in files}
