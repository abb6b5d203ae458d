"""A system or a result as a LaTeX document."""

import re

from hopsym.files import FilePath, write_text
from hopsym.model.system import System, check_system
from hopsym.results.latex import as_latex
from hopsym.results.result import Result
from hopsym.symbolic.latex import latex_name

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern, amsmath, amssymb, graphicx}
\usepackage[a4paper, margin=2cm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1.2ex}
\setlength{\lineskip}{0.8ex}
\setlength{\lineskiplimit}{0.8ex}
% An equation is a paragraph, so that it breaks across lines and pages.
\newcommand{\row}[2]{{\raggedright\hangindent=9em\noindent
  \setbox0\hbox{$\displaystyle #1$}\ifdim\wd0<7em\hspace*{\dimexpr 7em-\wd0}\fi
  \box0$\displaystyle{}= #2$\par}}
\newcommand{\rarely}{\penalty9000\relax}
% A matrix cannot break, so a wide one shrinks.
\newcommand{\shrunk}[1]{\setbox0\hbox{$#1$}%
  \ifdim\wd0>0.78\linewidth\resizebox{0.78\linewidth}{!}{\box0}\else\box0\fi}
% What to print for a character that LaTeX does not know.
\newcommand{\standin}[3]{\ifcsname u8:\detokenize{#1}\endcsname\else
  \DeclareUnicodeCharacter{#2}{#3}\fi}"""


def to_latex(subject: System | Result, path: FilePath | None = None) -> str:
    r"""Return a document for pdflatex.

    Parameters
    ----------
    subject : System or result
        Such as a `Fit`, a `Check` or a `Controller`.
    path : path, optional
        A file to write the document to.

    Returns
    -------
    str

    Examples
    --------
    >>> import hopsym as hs
    >>> print(hs.to_latex(hs.equations({"θ": "u - θ"})).splitlines()[-2])
    \row{\dot{\theta}}{-\theta + u}
    """
    if not isinstance(subject, Result):
        check_system(subject)
    body = as_latex(subject.page() if isinstance(subject, Result) else subject.display.page())
    stand_ins = map(_stand_in, sorted(c for c in set(body) if not c.isascii()))
    document = "\n".join([_PREAMBLE, *stand_ins, r"\begin{document}", body, "\\end{document}\n"])
    if path is not None:
        write_text(path, document)
    return document


def _stand_in(character: str) -> str:
    code, greek = f"{ord(character):04X}", latex_name(character)
    shown = rf"\ensuremath{{{greek}}}" if re.fullmatch(r"\\[A-Za-z]+", greek) else f"[U+{code}]"
    return rf"\standin{{{character}}}{{{code}}}{{{shown}}}"
