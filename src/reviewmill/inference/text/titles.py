"""Which titles a model reads. Training and scoring both go through here."""

import re

_DIGITS = r"\d+(?:[.,]\d)?"
_NUMBER = rf"""(?: {_DIGITS} | zero|no|one|two|three|four|five|ten
    | null|kein(?:en)?|ein(?:en)?|zwei|drei|vier|fünf | nul|[eé][eé]n|twee|drie|vijf
    | cero|un[ae]?|dos|tres|cuatro|cinco | zéro|deux|trois|quatre|cinq | due|tre|quattro|cinque
    | uma|duas|três|quatro | sıfır|bir|tek|iki|üç|dört|beş | ноль|од(?:на|ну|ин)|две|три|четыре|пять
    | jedna|dwie|trzy|cztery|pięć | satu|dua|tiga|empat|lima )"""
_BEST = r"(?:5|10|five|ten|fünf|cinco|cinq|cinque|vijf|пяти)"
_STARS = r"""(?: stars? | stern(?:en?)? | ster(?:ren)? | estrell?as? | [eé]toiles? | stell[ae] | yıldız
    | зв[её]зд\w{0,4} | балл(?:а|ов)? | gwiazd\w+ | bintang )"""
_OUT_OF = r"(?:/|out\ of|von|de|sur|su|van|из)"
_NUMERAL = rf"(?:{_DIGITS}|[零一二两兩三四五])"

# A title's language is not known when it is read, so all are looked for.
_RATING = re.compile(
    rf"""(?ix) \b{_NUMBER} \s* (?:{_STARS}\s+)? {_OUT_OF} \s* {_BEST}\b (?:\s*{_STARS}\b)?
    | \b{_NUMBER} [\s+-]* (?:{_STARS}\b|[*★⭐]+)
    | \bbintang \s* {_NUMBER}\b
    | (?:5つ星のうち|[星★☆⭐]|별점?) \s* {_NUMERAL} (?:つ|個|个|개|점)? (?:です)?
    | (?!三星) {_NUMERAL} \s* (?:つ|颗|顆)? 星 (?!期) (?:好评|好評|差评|差評|です)?  # 三星 is Samsung.
    | [★☆⭐🌟]+"""
)

LONGEST_TITLE = 1000


def readable_title(title: str | None) -> str:
    """The title with any rating in it ("Five Stars") blanked out, so that offsets hold and nothing leaks."""
    blanked = _RATING.sub(lambda rating: " " * len(rating[0]), (title or "")[:LONGEST_TITLE])
    return blanked if blanked == title or any(map(str.isalpha, blanked)) else ""
