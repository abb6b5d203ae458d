"""Users' names in LaTeX. They stay text: no name can become a command."""

import re
import unicodedata

_SMALL_GREEK = [
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa"),
    *("lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi"),
    "omega",
]
_CAPITAL_GREEK = [
    *("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"),
]
_COMMANDS = {name: "\\" + name for name in (*_SMALL_GREEK, *_CAPITAL_GREEK)}
_LETTERS = dict(
    zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _COMMANDS.values(), strict=True),
)


def latex_name(name: str) -> str:
    r"""Write an identifier for math mode, with Greek letters and subscripts.

    Examples
    --------
    >>> print(*map(latex_name, ["gamma2", "w1_12", "θ", "tank_level"]))
    \gamma_{2} w_{1,12} \theta \mathrm{tank\_level}
    """
    if numbered := re.fullmatch(r"(.*?[^\d_])([0-9]+(?:_[0-9]+)*)", name):
        return f"{_word(numbered[1])}_{{{numbered[2].replace('_', ',')}}}"
    stem, _, subscript = name.partition("_")
    if subscript and (len(stem) == 1 or stem in _COMMANDS):
        return f"{_word(stem)}_{{{_word(subscript)}}}"
    return _word(name)


def _word(word: str) -> str:
    word = unicodedata.normalize("NFKC", word)  # the micro sign is the Greek mu
    if known := _COMMANDS.get(word) or _LETTERS.get(word):
        return known
    if len(word) == 1 and word.isascii() and word.isalpha():
        return word
    return rf"\mathrm{{{''.join(map(_character, word))}}}"


def _character(character: str) -> str:
    if character in _LETTERS:
        return f"{{{_LETTERS[character]}}}"
    if character == "_":
        return r"\_"
    return character if character.isascii() else rf"\text{{{character}}}"
