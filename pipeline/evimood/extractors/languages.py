"""The languages that a Whisper model can be asked for, known before it is downloaded or loaded."""

from pathlib import Path

from evimood.errors import EvimoodError
from evimood.runtime.files import read_json
from evimood.runtime.weights import WHISPERS

_CODES = (
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he "
    "hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne "
    "nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk "
    "ur uz vi yi yo zh"
)


def require_language(language: str | None, model: str, folder: Path) -> None:
    if language is not None and language not in (codes := _languages(model, folder)):
        raise EvimoodError(
            f"language: the Whisper model {model} has no language '{language}'. Leave `language` "
            f"out to have it detected, or choose from: {', '.join(codes)}."
        )


def _languages(model: str, folder: Path) -> list[str]:
    settings = folder / "generation_config.json"
    if model not in WHISPERS and settings.is_file():
        return sorted(token.strip("<|>") for token in read_json(settings).get("lang_to_id", ["en"]))
    return sorted([*_CODES.split(), *(["yue"] if "large-v3" in model else [])])
