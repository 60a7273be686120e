"""Speakers' names: what can be one, and when two spellings are one person."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from evimood.media.turns import UNSPACED


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_INTERVIEWER_ROLES = _words(
    "interviewer int doctor dr clinician therapist psychiatrist psychologist counsellor counselor "
    "researcher moderator facilitator examiner rater assessor investigator experimenter nurse "
    "entrevistador entrevistadora interviewerin 医生 醫生 大夫 护士 访谈者 采访者 咨询师 主试"
)
_ROLES = _INTERVIEWER_ROLES | _words(
    "participant patient respondent interviewee client subject speaker spk interpreter assistant "
    "guest host caller participante paciente patientin 患者 病人 受访者 来访者 被试 家属 说话人"
)
_OTHER_PEOPLE = _INTERVIEWER_ROLES | _words(
    "host interpreter assistant mother father mum mom dad wife husband partner son daughter carer"
)
# Headings of diaries and posts, and words that open an answer.
_NEVER_NAMES = _words(
    "monday tuesday wednesday thursday friday saturday sunday today yesterday tonight morning "
    "afternoon evening night day week mood sleep energy appetite work update edit tldr tl;dr ps "
    "p.s. example problem reason answer question first second third finally also anyway honestly "
    "basically actually seriously yes yeah no okay ok well so right thanks around about at by "
    "until maybe"
)
# These make a clause of a phrase, as in `She told me` and `The thing is`.
_SUBJECTS = _words("i i'm i've he she it it's we they you here here's there there's that that's")
_VERBS = _words("is was are were said says say asked asks wrote thought think me this")
_OPENERS = _words("my the a one two three another for in on and but what")
_UNSPACED_CLAUSE = re.compile(r"^[我他她].|.[说說道是问問想]$|.{9}")
_BRACKETED = re.compile(r"[\[(]([^\])]*)[\])]")
# Pronouns, or a transcriber's note of a sound or of how something was said.
_REMARK = re.compile(
    r"(?i:[a-z]+ ?/ ?[a-z/ ]+|cont\S*|笑|哭|哭泣|叹气|沉默"
    r"|(?:\w+ )?(?:laugh|sigh|cry|cries|sob|cough"
    r"|whisper|paus|silence|smil|nod|tear|music|applause|inaudible|crosstalk|blank.audio)\w*)"
    r"|[a-z]+(?:ing|ly)"
)
# A full stop may follow a title or an initial, and no other word of a name.
_SENTENCE_END = re.compile(
    r"[!?。，；؟।]|(?<!\b\w)(?<!\b\w\w)(?<!\b(?i:mrs|dra))(?<!Prof)\.(?: |$)"
)
_MAX_NAME_WORDS = 10
_NEAR_MISS_RATIO = 0.8  # difflib's ratio


@lru_cache(4096)
def name_key(name: str) -> str:
    """Equal for `SPEAKER_1`, `Speaker1` and `1`."""
    plain = " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())
    return re.sub(r"^speaker ?(?=\d)", "", plain.replace("’", "'"))


@lru_cache(4096)
def person_key(name: str) -> str:
    """Without remarks such as (she/her) or (crying). `Guest (1)` and `Guest (2)` stay apart."""
    plain = _BRACKETED.sub(lambda remark: "" if is_remark(remark[1]) else remark[0], name)
    return name_key(plain) or name_key(name)


def is_remark(phrase: str) -> bool:
    return bool(_REMARK.fullmatch(phrase.strip()))


def stated_speaker(name: object) -> str | None:
    """None where a tool marks the speaker as unknown."""
    text = "" if name is None else str(name).strip()
    return None if re.fullmatch(r"(speaker ?)?\??|unknown( speaker)?", name_key(text)) else text


def is_role(name: str) -> bool:
    """Such as `Patient` or `Speaker 2`, which names no person."""
    return _only_word(name) in _ROLES


def is_interviewer_role(name: str) -> bool:
    return _only_word(name) in _INTERVIEWER_ROLES


def is_anonymous(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z]? ?\d{0,2}", name_key(name))) or (
        is_role(name) and not re.search(r"[\[(]|\d{3}", name)
    )


def is_full_name(name: str) -> bool:
    return sum(word[:1].isupper() and word != "I" for word in name.split()) >= 2


@lru_cache(4096)
def can_be_name(phrase: str, recurs: bool = False) -> bool:
    """False for the start of a sentence. An unclear case is a name, so its words are left out."""
    words = (_BRACKETED.sub(" ", phrase).strip() or phrase).replace("’", "'").split()
    folded = [word.casefold().strip(",") for word in words]
    if not any(map(str.isalnum, phrase)) or len(words) > _MAX_NAME_WORDS:
        return False
    if is_role(phrase):
        return True
    if _SENTENCE_END.search(" ".join(words)):
        return False
    has_role = not _ROLES.isdisjoint(folded)
    if folded[0] in _NEVER_NAMES and not (has_role or is_full_name(phrase)):
        return False
    if re.search(f"[{UNSPACED}]", phrase):
        return not _UNSPACED_CLAUSE.search("".join(words))
    lowercase = sum(word.islower() for word in words)
    if len(words) > 1 and lowercase and (folded[0] in _SUBJECTS or folded[-1] in _VERBS):
        return False
    if recurs or has_role or (words[0].islower() and len(words) <= 4):
        return True
    if phrase.lower() == phrase.upper():  # a script with no capitals
        return len(words) <= 4
    return lowercase < max(2, len(words) - 1) and not (lowercase and folded[0] in _OPENERS)


def spellings_of(wanted: Iterable[str], labels: Collection[str]) -> set[str]:
    """The labels that stand for the wanted people, with or without a note in brackets."""
    matched = set()
    for name in wanted:
        same = {label for label in labels if person_key(label) == person_key(name)}
        longer = [
            label for label in labels if name_key(_BRACKETED.sub("", label)) == name_key(name)
        ]
        is_only_one = len(longer) == 1 and not _is_someone_else(longer[0])
        matched |= same or (set(longer) if is_only_one else set())
    return matched


def is_near_miss(label: str, names: Iterable[str]) -> bool:
    """Like `Pateint` for `Patient`. `Speaker 1` is not a misspelling of `Speaker 2`."""
    key = person_key(label)
    return any(
        re.sub(r"\D", "", key) == re.sub(r"\D", "", other)
        and SequenceMatcher(None, key, other).ratio() >= _NEAR_MISS_RATIO
        for other in map(person_key, names)
    )


def _only_word(name: str) -> str:
    return re.sub(r"[\d\W_]+", " ", _BRACKETED.sub("", name)).strip().casefold()


def _is_someone_else(label: str) -> bool:
    """As in `Patient (wife)`."""
    remarks = " ".join(_BRACKETED.findall(label)).casefold()
    return not _OTHER_PEOPLE.isdisjoint(re.findall(r"\w+", remarks))
