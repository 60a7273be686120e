"""What the user can do about each reason in the quality table.

Most reasons end in their remedy, as in "the file is empty. Copy or export it again". Those that do
not are listed here with theirs. Stores and published folders keep a reason as its text alone, so
a listed wording must stay as it is: to reword one, add another.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from string import Formatter


@dataclass(frozen=True)
class Reason:
    wording: str  # with a {field} for each part that varies
    remedy: str

    def __call__(self, **fields: object) -> str:
        return self.wording.format(**fields)

    def matches(self, text: str) -> bool:
        return bool(self._pattern.fullmatch(text))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = Formatter().parse(self.wording)
        pattern = "".join(re.escape(fixed) + ".+" * bool(field) for fixed, field, *_ in parts)
        return re.compile(pattern, re.DOTALL)


LISTED: list[Reason] = []


def _listed(wording: str, remedy: str) -> Reason:
    LISTED.append(Reason(wording, remedy))
    return LISTED[-1]


_REMOVE = "It is still used unless you remove it from the corpus"

NO_SOUND_TRACK = _listed(
    "no sound track",
    "Name its sound in the `audio` column, or leave this kind out of `kinds` if there is none",
)
NO_VIDEO_TRACK = _listed(
    "no video track", "Name a file that has a picture, or move this one to the `audio` column"
)
NO_SPEECH = _listed(
    "no speech found",
    "Listen to it. If the participant speaks, correct `channel`, `track` or the times of the turns",
)
NO_WORDS = _listed(
    "no words of the participant",
    "Read it. If the participant says something, correct `speaker` or the speakers' labels",
)
NO_FACE = _listed(
    "no face found",
    "Watch it with `evimood preview`. If the participant is in view, correct `face_region`",
)
ONLY_A_PHOTO = _listed(
    "only a still photo is seen",
    "Watch it with `evimood preview`, and give a video in which the participant's camera is on",
)
NO_ROWS = _listed(
    "it gave no rows",
    "Check that the participant is in it for long enough, and that the extractor accepts it",
)
NO_VALUES = _listed("every value is missing", "Export its features again, with their numbers")
INFINITIES = _listed(
    "some values were infinite, and are stored as missing",
    "Look for a division by zero or an overflow in the code that made these features",
)
COVERED_FACE = _listed(
    "the {part} could not be seen in {share:.0%} of the tracked frames, as with {cover}, and the "
    "face columns that need the {part} are null there",
    "Watch it with `evimood preview`. If covered faces go with the outcome, leave the kinds that "
    "read faces out of `kinds`",
)
PHOTO_LEFT_OUT = _listed(
    "a still photo of a face was left out, so check with `evimood preview` that the face that was "
    "kept is the participant's",
    "If the wrong face was kept, name a `face_region`",
)
UNKNOWN_TOKENS = _listed(
    "{encoder} has no token for {share:.0%} of the text",
    "Check the text's encoding, or name a features.text.model that reads its script",
)
PARTLY_COVERED = _listed(
    "the OpenFace file covers {share:.0%} of the recording's {seconds:.0f} s",
    "Check that the two files belong together, and run OpenFace on the whole video",
)
SCARCE_IN_VISIT = _listed(
    "its whole visit has only {amount:g} {unit} of {noun}, and `predict` needs {least:g} {unit}",
    f"Check that it is whole, and that the right person was kept. {_REMOVE}",
)
SCARCE = _listed("it has only {amount:g} {unit} of {noun}", SCARCE_IN_VISIT.remedy)
RARELY_SEEN = _listed(
    "the face is seen in only {percent:g}% of the frames",
    f"Watch it with `evimood preview`, and correct `face_region` if that is at fault. {_REMOVE}",
)
_LISTEN = "Hear it with `evimood listen`"
TWO_VOICES = _listed(
    "what is given as the participant's speech seems to hold two voices",
    f"{_LISTEN}. If it does, correct its turns, or use `diarize` in place of `participant_only`",
)
SHARED_VOICE = _listed(
    "the participant sounds like the same person as the participant of subject {subjects}",
    f"{_LISTEN}. If an interviewer was kept, correct `speaker`, `channel` or the turns. If one "
    "person has several subject ids, give them one",
)
INTERVIEWERS_VOICE = _listed(
    "the participant sounds like one of the interviewers",
    f"{_LISTEN}, and correct `speaker`, `channel` or the turns",
)
SWAPPED_VOICES = _listed(
    "the voice that is named as the participant's is an interviewer's, or recurs under several "
    "subjects, while the other voice does not, so nothing was kept",
    f"{_LISTEN}, and correct `speaker` or the turns, or leave the turns out and use `diarize`. If "
    "they are right, set `check_voices: false`",
)
THIRD_VOICE = _listed(
    "{seconds:.0f} s of a voice with no known role were left out",
    f"{_LISTEN}. If that is the participant too, say so with `evimood settle`",
)
SETTLE_THE_VOICE = (
    f"{_LISTEN} and name the participant with `evimood settle`, or give `interviewer_voice`"
)
NAME_THE_VOICE = (
    "Give a sample of the interviewer with `--interviewer-voice`, or a file of turns, or declare "
    "`--participant-only` if no one else speaks"
)
INTERRUPTED = _listed(
    "{cause}. It will be tried again",
    "Run `dvc repro` again. If it fails again, free some disk and memory, lower "
    "`runtime.workers`, or raise `runtime.patience_seconds`",
)
NO_MEASURES = _listed("its measures are missing ({cause})", "Run `dvc repro` again")
NOT_EXTRACTED = _listed("not extracted yet", "Run `dvc repro`")

# The readers of transcripts, which lie in other layers, word these.
_listed(
    "{share} of the words have no known speaker, and were left out",
    "Label those lines. `evimood check` shows each speaker's name and share",
)
_listed(
    "one line repeats in a loop, as a speech recogniser's can, so {count} repeats were left out",
    "Compare the transcript with the sound, and correct that passage",
)
_listed(
    "{file}: if column {column} gives {what}, name it {name}",
    "Rename that column of the transcript, or remove it",
)

# For a reason that names no remedy and is not listed, such as a plugin's warning.
_BY_STATUS = {
    "ok": "Check its file. Its features are still used, so remove it if they cannot be trusted",
    "empty": "Check that it is the right file, and that the participant is in it",
    "failed": "Check its file, correct or replace it, and run `dvc repro`",
    "absent": "If there is such a file, add it to the corpus",
    "filtered": "To keep it, change the corpus's `filters`",
}
_LAST_SENTENCE = re.compile(r"(.+)\. ([A-Z].*)", re.DOTALL)


def causes_and_remedies(status: str, reason: str) -> list[tuple[str, str]]:
    """One for each warning that `reason` joins. A failure has only one."""
    parts = reason.split("; ") if status in {"ok", "empty"} else [reason]
    return [
        _explained(part.rstrip(". ")) or (part.rstrip(". "), _BY_STATUS[status]) for part in parts
    ]


def _explained(text: str) -> tuple[str, str] | None:
    for reason in LISTED:
        if reason.matches(text):
            return text, reason.remedy
    # An empty result can go on to say why, as in "no face found: only a still photo is seen".
    lack, _, detail = text.partition(": ")
    if detail and (of_lack := next((r for r in LISTED if r.matches(lack)), None)):
        cause, remedy = _explained(detail) or (detail, of_lack.remedy)
        return f"{lack}: {cause}", remedy
    sentences = _LAST_SENTENCE.fullmatch(text)
    return (sentences[1], sentences[2]) if sentences else None
