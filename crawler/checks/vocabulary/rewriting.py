"""Writing a value in schema.org's form. Each function gives None for text with two readings."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

from crawler.checks.prices import currencies_of, readings
from crawler.checks.vocabulary.values import is_currency

_FLAGS = re.ASCII | re.IGNORECASE
# In English, German, Dutch, French, Spanish, Italian and Portuguese, without accents.
_MONTHS = (
    "january januar januari janvier enero gennaio janeiro",
    "february februar februari fevrier febrero febbraio fevereiro",
    "march marz maart mars marzo marco",
    "april avril abril aprile",
    "may mai mei mayo maggio maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august augustus aout agosto",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
# CST, IST and BST each name several zones.
_ZONES = {"Z": "Z", "UTC": "Z", "GMT": "Z", "CET": "+01:00", "CEST": "+02:00", "EST": "-05:00"}
_ZONES |= {"EDT": "-04:00", "MDT": "-06:00", "PST": "-08:00", "PDT": "-07:00"}
_TIME = re.compile(
    r"(?P<hour>\d\d?)(?=:| ?[ap]\.?m)(?::(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?"
    r"(?:(?:GMT|UTC)?(?P<offset>[+-]\d\d):?(?P<rest>\d\d)(?: [A-Z]{3,4}| \(.*\))?"
    r"|(?P<zone>[A-Z]+))?",
    _FLAGS,
)
_DAYS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?{day}(?P<time>\D.*)?", _FLAGS)
    for day in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<one>\d\d?)[-/.] ?(?P<other>\d\d?)[-/.] ?(?P<year>\d{4})",
        r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?[ -](?:of |de )?(?P<month>[a-z]{3,})[.,]?[ -]"
        r"(?:de )?(?P<year>\d{4})",
    )
]
_BEFORE_TIME = re.compile(r"^(?:T|,? (?:at |- |T)?)", _FLAGS)
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3})?", _FLAGS)  # from 2001 to 2033
_DURATION = re.compile(
    r"(?:P?T)?(?:(#)(?:days?|d))?T?(?:(#)(?:hours?|hrs?|h|stunden?|std|heures?|horas?|uur))?"
    r"(?:(#)(?:minut(?:e[ns]?|os?|i)|mins?|m))?(?:(#)(?:seconds?|secs?|s))?".replace(
        "#", r"\d{1,6}(?:\.\d{1,3})?"
    ),
    _FLAGS,
)
_STOPWATCH = re.compile(r"()(\d\d?):([0-5]\d):([0-5]\d)", _FLAGS)
_AMOUNT = re.compile(r"([^\d.,-]*|Rs\. ?)(\d(?:[\d.,' ]*\d)?)(?:[.,][-\u2013]+)?(\D*)")
_LOCAL_SIGN = re.compile(r"(?:[A-Z]{1,3}\$|Rs|Ft|lei|円|元)\.?")
_CURRENCY_NAMES = {"euro": "EUR", "euros": "EUR", "us$": "USD", "r$": "BRL", "rmb": "CNY"}
_CURRENCY_NAMES |= {"rur": "RUB", "руб": "RUB", "грн": "UAH", "tl": "TRY", "nis": "ILS"}


def iso_date(text: str) -> str | None:
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DAYS)), None)
    if not found:
        return None
    parts, days = found.groupdict(), set()
    if "one" in parts:
        orders = [(parts["one"], parts["other"]), (parts["other"], parts["one"])]
    else:
        orders = [(month, parts["day"]) for month in _months(parts["month"].lower())]
    for month, day in orders:
        with suppress(ValueError):
            days.add(date(int(parts["year"]), int(month), int(day)).isoformat())
    time = parts["time"] and iso_time(_BEFORE_TIME.sub("", parts["time"]))
    if len(days) != 1 or (parts["time"] and not time):
        return None
    return f"{days.pop()}T{time}" if time else days.pop()


def _months(word: str) -> list[str]:
    if word.isdigit():
        return [word]
    return [str(number) for number, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]


def iso_time(text: str) -> str | None:
    if not (found := _TIME.fullmatch(text)):
        return None
    hour, minute = int(found["hour"]), found["minute"] or "00"
    if hour > (12 if found["half"] else 23) or int(minute) > 59:
        return None
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    zone = _ZONES.get(found["zone"].upper()) if found["zone"] else ""
    zone = f"{found['offset']}:{found['rest']}" if found["offset"] else zone
    return None if zone is None else f"{hour:02}:{minute}{found['second'] or ':00'}{zone}"


def iso_duration(text: str) -> str | None:
    text = re.sub(r"(?<=^PT)H|(?<=\dH)M$", "", text)  # a template's unit, with no number
    squeezed = re.sub(r"(?<!\d) | (?!\d)|(?<!\d)[.,]|\band\b", "", text)
    found = _DURATION.fullmatch(squeezed) or _STOPWATCH.fullmatch(text)
    if not found or not any(found.groups()):
        return None
    amounts = (Decimal(amount or 0) for amount in found.groups())
    days, *time = (f"{n}{unit}" if n else "" for n, unit in zip(amounts, "DHMS", strict=True))
    return f"P{days}T{''.join(time)}".removesuffix("T") if days or any(time) else "PT0M"


def amount(text: str) -> tuple[str, set[str]] | None:
    """Return a price as a plain number, with the currencies that its sign may stand for."""
    if text.lower() in ("free", "gratis", "gratuit", "kostenlos"):
        return "0", set()
    found = _AMOUNT.fullmatch(text.replace("\u2019", "'"))
    if not found:
        return None
    signs = [sign for part in (found[1], found[3]) for sign in part.split()]
    numbers = set(readings(found[2].replace("'", " ")))
    known = [each for sign in signs if (each := currencies(sign))]
    if len(numbers) != 1 or not all(currencies(s) or _LOCAL_SIGN.fullmatch(s) for s in signs):
        return None
    return f"{numbers.pop():f}", set.intersection(*known) if known else set()


def currencies(sign: str) -> set[str]:
    """Return the codes of the currencies that a sign or a name may stand for."""
    if named := _CURRENCY_NAMES.get(sign.lower().removesuffix(".")):
        return {named}
    return {sign.strip().upper()} if is_currency(sign) else currencies_of(sign.removesuffix("."))


def respelt(text: str, choices: Iterable[str]) -> str | None:
    """Return the one choice that differs from the text only in letter case and punctuation."""
    letters = _letters(text)
    found = [choice for choice in choices if _letters(choice) == letters]
    return found[0] if len(found) == 1 else None


def mistyped(text: str, choices: Iterable[str]) -> str | None:
    """Return the one choice from which a long word differs by a single slip of the keyboard."""
    # Another first letter tends to make another word.
    near = (choice for choice in choices if choice[0].lower() == text[:1].lower())
    found = [choice for choice in near if len(text) > 5 and is_slip(_letters(text), choice)]
    return found[0] if len(found) == 1 else None


def is_slip(name: str, term: str) -> bool:
    """Return True if one letter is wrong, missing or extra, or if two have changed places."""
    if abs(len(name) - len(term)) > 1:
        return False
    one, other = name.lower(), term.lower()
    at = next((n for n, letter in enumerate(one) if letter != other[n : n + 1]), len(one))
    one, other = one[at:], other[at:]
    swapped = one[:2][::-1] + one[2:]
    return other in (swapped, one[1:]) or other[1:] in (one, one[1:])


def _letters(text: str) -> str:
    return (text if text.isalnum() else re.sub(r"[\W_]", "", text)).lower()
