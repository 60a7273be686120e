"""Any text as LaTeX that prints it and compiles."""

import re
import unicodedata

_MATH = {
    **{"−": "-", "≥": r"\geq", "≤": r"\leq", "≈": r"\approx", "≠": r"\neq", "±": r"\pm"},
    **{"×": r"\times", "∞": r"\infty", "√": r"\surd", "→": r"\rightarrow", "←": r"\leftarrow"},
}
_SIGNS = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ these would be read as its options
        **{sign: f"${command}$" for sign, command in _MATH.items()},
        **{
            sign: f"$^{{{plain}}}$"
            for sign, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)
        },
        **{sign: f"$_{{{digit}}}$" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
        **{"“": "``", "”": "''", "‘": "`", "’": "'", "–": "--", "—": "---", "…": r"\dots{}"},
        **{"\u00a0": "~", "\u2009": r"\,", "\u202f": r"\,", "\n": " ", "\r": " "},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
# One by itself is a symbol, as in Spearman's rho. Several are a word.
_GREEK_SYMBOL = re.compile("(?<![Ͱ-Ͽ])[α-ξπρσ-ωΓΔΘΛΞΠΣΦΨΩ](?![Ͱ-Ͽ])")
_BEFORE_A_LIGATURE = re.compile("(?<=-)(?=-)|(?<=[!?])(?=[‘“])")
_CONTROL = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f]")
_STAND_IN = (
    "% pdfLaTeX prints the code of a letter that it lacks. XeLaTeX and LuaLaTeX ignore this.\n"
    r"\providecommand\evimoodletter[2]{\ifcsname u8:\detokenize{#1}\endcsname\else"
    r"\expandafter\gdef\csname u8:\detokenize{#1}\endcsname{{[U+#2]}}\fi}%"
)


def latex_text(text: str) -> str:
    parts = _BEFORE_A_LIGATURE.split(unicodedata.normalize("NFC", text))
    return _GREEK_SYMBOL.sub(_greek_command, "{}".join(part.translate(_SIGNS) for part in parts))


def _greek_command(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.title() if letter[0].isupper() else name.lower()}$"


def latex_file(body: str) -> str:
    """With a stand-in for each letter beyond ASCII, where pdfLaTeX would otherwise stop."""
    body = _CONTROL.sub(" ", body)
    letters = sorted(letter for letter in set(body) if not letter.isascii())
    stand_ins = [rf"\evimoodletter{{{letter}}}{{{ord(letter):04X}}}%" for letter in letters]
    return "\n".join([_STAND_IN, *stand_ins, body]) if letters else body
