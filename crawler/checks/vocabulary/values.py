"""The forms that schema.org gives to dates, durations, prices, currencies, countries and URLs."""

import re
from datetime import date, datetime
from decimal import Decimal
from urllib.parse import urlsplit

_TIME = (
    r"(?:[01]\d|2[0-4])(?::?[0-5]\d(?::?(?:[0-5]\d|60)(?:[.,]\d+)?)?)?"
    r" ?(?:Z|UTC|GMT|[+-]\d\d?(?::?\d\d)?)?"
)
_FLAGS = re.ASCII | re.IGNORECASE
# Google's own examples leave out leading zeros, and it reads a space as the T.
_CLOCK = rf"(?:{_TIME}|\d:[0-5]\d(?::[0-5]\d)?(?:Z|[+-]\d\d?(?::?\d\d)?)?)"
_DATE = re.compile(rf"(\d{{4}})(?:-(\d\d?)(?:-(\d\d?)(?:[T ]{_CLOCK}|Z|[+-]\d\d:\d\d)?)?)?", _FLAGS)
_BASIC_DATE = re.compile(rf"(\d{{4}})(\d\d)(\d\d)(?:T{_TIME})?", _FLAGS)
_TIME_OF_DAY = re.compile(rf"T?{_CLOCK}", _FLAGS)
_DURATION = re.compile(
    r"P(?=.)(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?=.)(?:#H)?(?:#M)?(?:#S)?)?".replace(
        "#", r"\d+(?:[.,]\d+)?"
    ),
    _FLAGS,
)
# Bounded, since arithmetic on a longer number could overflow.
_PRICE = re.compile(r"-?(?:\d{1,400}(?:\.\d*)?|\.\d+)", re.ASCII)
_IMAGE_FILE = re.compile(r".+\.(?:jpe?g|png|gif|webp|avif|svg)", re.IGNORECASE)
_NOT_IN_HOST = re.compile(r'[\s<>"{}|\\^]')

# ISO 4217's codes, with the lately withdrawn ones that shops still show.
_CODES = """
AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTN BWP
BYN BZD CAD CDF CHE CHF CHW CLF CLP CNY COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB
EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD
JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU
MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD
RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY
TTD TWD TZS UAH UGX USD USN UYI UYU UYW UZS VED VES VND VUV WST XAD XAF XAG XAU XBA XBB XBC XBD
XCD XCG XDR XOF XPD XPF XPT XSU XTS XUA XXX YER ZAR ZMW ZWG ZWL
"""
_CURRENCIES = frozenset(_CODES.split())
# ISO 3166-1's two-letter codes, with XK, which is in common use for Kosovo.
_COUNTRY_CODES = """
AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT
BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH
ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT
HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS
LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ NA NC NE NF NG NI
NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW SA SB SC SD SE SG
SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG
UM US UY UZ VA VC VE VG VI VN VU WF WS XK YE YT ZA ZM ZW
"""
_COUNTRIES = frozenset(_COUNTRY_CODES.split())
DAYS = "mo|tu|we|th|fr|sa|su"
_DAY = re.compile(rf"\b(?:{DAYS})", re.IGNORECASE)


def parse_date(text: str) -> date | None:
    """Return the day of an ISO 8601 date or date-time, or the first day of a year or month."""
    text = text.strip()
    match = _DATE.fullmatch(text) or _BASIC_DATE.fullmatch(text)
    if match is None:
        return None
    try:
        return date(int(match[1]), int(match[2] or 1), int(match[3] or 1))
    except ValueError:
        return None


def is_iso_date(text: str) -> bool:
    """Return True for a date that `parse_date` reads, unless it gives its zone by name."""
    return parse_date(text) is not None and not text.strip().upper().endswith(("UTC", "GMT"))


def parse_instant(text: str) -> datetime | None:
    """Return the moment of a date-time, which may lack a zone. A bare date has none."""
    try:
        return datetime.fromisoformat(text.strip()) if ":" in text else None
    except ValueError:
        return None


def names_a_day(text: str) -> bool:
    return _DAY.search(text) is not None


def is_time(text: str) -> bool:
    return _TIME_OF_DAY.fullmatch(text.strip()) is not None


def is_duration(text: str) -> bool:
    return _DURATION.fullmatch(text.strip()) is not None


def parse_price(value: object) -> Decimal | None:
    """Parse a number, or digits with a dot for decimals and no symbol or thousands separator."""
    if isinstance(value, str):
        return Decimal(value.strip()) if _PRICE.fullmatch(value.strip()) else None
    if isinstance(value, int | float) and not isinstance(value, bool):
        price = Decimal(str(value))
        return price if price.is_finite() else None
    return None


def is_currency(text: str) -> bool:
    return text.strip().upper() in _CURRENCIES


def has_check_digit(gtin: str) -> bool:
    return sum(int(digit) * (3 if n % 2 else 1) for n, digit in enumerate(reversed(gtin))) % 10 == 0


def is_country_code(text: str) -> bool:
    return text.strip().upper() in _COUNTRIES


def is_url(text: str) -> bool:
    """Return True for an absolute URL, or a relative one, which search engines resolve."""
    text = text.strip()
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    if parts.netloc or parts.scheme in ("http", "https"):
        return bool(parts.hostname) and not _NOT_IN_HOST.search(parts.netloc)
    # Browsers escape a space in a path, but words with spaces between them are prose.
    path = " " not in text or "/" in text.partition(" ")[0] or _IMAGE_FILE.fullmatch(text)
    return bool(text and path) and "<" not in text
