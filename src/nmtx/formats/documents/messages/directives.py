"""The format directives of each programming language, by gettext's name for it."""

import re
from dataclasses import dataclass

from nmtx.formats.documents.template import escaped, marked
from nmtx.protect.arguments import ARGUMENT_NAME, CONVERSION, argument
from nmtx.protect.spans import Marked, Span


class UnreadableError(Exception):
    """A message whose directives nmtx could not keep."""


@dataclass(frozen=True)
class Syntax:
    directive: str = "(?!)"  # Its group `named` matches if the directive may move.
    doubled: str = ""  # The characters that are written twice to stand for themselves.
    may_hold_icu: bool = False

    def parse(self, text: str) -> Marked:
        """A span for each directive, and between them the text that a user sees."""
        if self is UNFLAGGED:
            return (text,) if text else ()
        literals = "|".join(re.escape(each * 2) for each in self.doubled) or "(?!)"
        strays = f"[{re.escape(self.doubled)}]" if self.doubled else "(?!)"
        return marked(text, re.compile(f"(?P<literal>{literals})|{self.directive}|(?P<stray>{strays})"), self._item)

    def quote(self, text: Marked) -> Marked:
        return escaped(text, lambda part: part.translate({ord(each): each * 2 for each in self.doubled}))

    def _item(self, match: re.Match[str]) -> str | Span:
        if match["stray"]:
            raise UnreadableError
        return match[0][0] if match["literal"] else argument(match[0], ordered=not match.groupdict().get("named"))


class _MessageFormat(Syntax):
    """Java's, in which an apostrophe starts a quotation."""

    def _item(self, match: re.Match[str]) -> str | Span:
        if match["stray"]:
            return match[0]  # The source forgot to double it.
        return match["quoted"].replace("''", "'") if match["quoted"] else super()._item(match)

    def parse(self, text: str) -> Marked:
        if re.search(r"\{[0-9]+, *choice", text):  # Its branches hold text, in a syntax of their own.
            raise UnreadableError
        return super().parse(text)

    def quote(self, text: Marked) -> Marked:
        return escaped(super().quote(text), quote_braces)


def quote_braces(text: str) -> str:
    return re.sub(r"[{}](?:'*[{}])*", r"'\g<0>'", text)


def _printf(extra_named: str = "(?!)", extra: str = "(?!)") -> Syntax:
    conversion = rf"[-+#'0I ,(<]{{0,6}}(?:q[+#]?(?=[A-Za-z])|[tT](?=[A-Z]))?{CONVERSION}"
    return Syntax(f"(?P<named>{extra_named}|%{ARGUMENT_NAME}{conversion})|{extra}|%{conversion}", "%")


_PRINTF = _printf()
_BRACES = Syntax(
    r"(?P<named>\{[^{}:!]{1,100}(?:[:!](?:[^{}]|\{[^{}]*\}){0,50})?\})|\{(?:[:!](?:[^{}]|\{[^{}]*\}){0,50})?\}", "{}"
)
_NUMBERED = Syntax("(?P<named>%L?(?:[0-9]{1,2}|n))")
_C_LIKE = "c objc python awk php perl lua tcl javascript go d elisp librep modula2 java-printf sh-printf"
UNFLAGGED = Syntax(may_hold_icu=True)  # The rules for plain lines still protect what looks like a directive.
BY_FLAG = {
    **dict.fromkeys(_C_LIKE.split(), _PRINTF),
    **dict.fromkeys(["python-brace", "csharp", "rust", "c++"], _BRACES),
    **dict.fromkeys(["qt", "qt-plural", "kde", "kde-kuit"], _NUMBERED),
    **dict.fromkeys(["smalltalk", "ycp"], Syntax("(?P<named>%[1-9])", "%")),
    **dict.fromkeys(["gcc-internal", "gfc-internal"], _printf(extra="%[<>'{}]")),
    "ruby": _printf(r"%\{\w{1,100}\}"),
    "boost": _printf(r"%[0-9]{1,3}%|%\|[0-9]{1,3}\$[^|]{0,20}\|", r"%\|[^|]{0,20}\|"),
    "sh": Syntax(r"(?P<named>\$\{\w{1,100}\}|\$[A-Za-z_][A-Za-z0-9_]*)"),
    "perl-brace": Syntax(r"(?P<named>\{\w{1,100}\})"),
    "java": _MessageFormat(r"(?P<named>\{[0-9]{1,3}(?:,[^{}]{1,100})?\})|'(?P<quoted>[{}](?:[^']|'')*+)'", "'"),
    "icu": UNFLAGGED,
}
