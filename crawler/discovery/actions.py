"""URLs that act when they are requested: they delete, unsubscribe, sign out or fill a cart.

`acts` needs evidence that no ordinary page gives, and holds wherever the user did not list the URL.
`may_act` needs less, and holds only for a link on a page, which a sitemap can overrule.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus


def _any_of(words: str) -> str:
    """Return a pattern for the words. A hyphen in one stands for any separator, or none."""
    return f"(?:{'|'.join(words.split()).replace('-', '[-_ ]?')})"


# Parameters that guard against forged requests, which a server needs only where something changes.
_NONCE = re.compile(
    r".*(?:[cx]srf.*|_nonce|-nonce|wpnonce)|[0-9a-f]{32}|"  # Joomla's token is the name itself
    + _any_of("""
        _token authenticity-token form-key sesskey security-token .*verification-token
        sectok formhash my-post-key _xftoken atl_token p_auth
    """)
)
# These also sign downloads, sign-ins and answers to challenges.
_TOKEN = re.compile(
    _any_of("nonce s?token (?:auth|static|user|confirm\\w*|reset\\w*)-token sessid")
)
_LISTING = re.compile(
    _any_of("page paged cursor offset after before start limit per-page sort order q s lang")
)
_DISPATCHER = re.compile(
    _any_of("""
        (?:.+_)?action act do task route controller op cmd mode _method wc-ajax fnc dispatch
        aktion acci[oó]n a[cç][aã]o azione actie akcja
    """)
)
_PAGE_NAME = re.compile(_any_of("page main-page view title logintype"))

_SIGN_OUT = _any_of("log-out log-off sign-out sign-off")
_WHOSE = _any_of("customer- (?:special:)?user- account- my- do- wp- login- j_spring_security_ _")
_ALWAYS = re.compile(
    rf"{_WHOSE}?{_SIGN_OUT}|"
    + _any_of("""
        (?:add-(?:product-)?to|remove-from)-(?:cart|basket|bag|wishlist|compare)
        (?:add|empty|clear)-(?:cart|basket) (?:cart|wishlist)-(?:add|remove)(?:product\\w*)?
        replytocom
    """)
)
# Commands of osCommerce and its forks, CS-Cart, OXID and Miva. A page may have such a name.
_SHOP_COMMAND = re.compile(
    _any_of("buy-now add-product notify to-(?:basket|noticelist|wishlist|comparelist) adpr")
)
_LEAVE = _any_of("""
    unsubscribe unsub abmelden ausloggen abbestellen austragen d[eé]connexion se-d[eé]connecter
    d[eé]sinscription d[eé]sabonnement se-d[eé]sabonner cerrar-sesi[oó]n darse-de-baja desconectar
    sair disconnetti disiscriviti uitloggen afmelden uitschrijven wyloguj wypisz logga-ut logg-ut
    log-ud odhl[aá]sit kijelentkez[eé]s [cç][iı]k[iı][sş] выход выйти отписаться ログアウト 退出
    kirjaudu-ulos 로그아웃
""")
_DESTROY = _any_of("""
    delete remove destroy cancel deactivate revoke unpublish l(?:ö|oe|o)schen entfernen stornieren
    k(?:ü|ue|u)ndigen supprimer annuler r[eé]silier eliminar borrar cancelar excluir remover apagar
    elimina rimuovi annulla verwijder(?:en)? annuleren opzeggen usu[nń] anuluj radera ta-bort slett?
    poista smazat odstranit удалить отменить 削除 删除 삭제 sil hapus t[oö]rl[eé]s [sș]terge
""")
_THING = _any_of("""
    account address comment post item user order subscription product entry file coupon id
""")
_DESTRUCTIVE = re.compile(rf"{_LEAVE}|{_DESTROY}(?:[-_]?{_THING})?|{_THING}[-_]?{_DESTROY}")
# These also name ordinary pages.
_CHANGE = re.compile(
    _any_of("""
        add clear empty flush purge trash untrash spam approve unapprove reject publish confirm
        activate enable disable toggle subscribe (?:up|down)?vote (?:un)?like (?:un)?follow reorder
        set-default mark-(?:as-)?read opt-out
    """)
)
_CART = re.compile(
    _any_of("""
        cart basket checkout shopping-(?:cart|bag) wishlist warenkorb panier carrito carrinho
        carrello winkelwagen koszyk product-compare checkout-link cart-links
    """)
)
_FILL = re.compile(
    _any_of("""
        add update change clear hinzuf(?:ü|ue|u)gen ajouter agregar a[nñ]adir adicionar aggiungi
        toevoegen dodaj
    """)
)
# What a permalink puts in the cart: an id and a quantity, as at Shopify, WooCommerce and Drupal.
_CART_LINES = re.compile(r"[\w-]+:\d+(?:,.*)?|\d+-\d")
_DISCOUNT_CODE = re.compile(r"/discount/(?:[\d_-]*[A-Z][A-Z\d_-]*(?:\?|$)|[^/?]+\?redirect=)")

_LOCALE = r"(?:/index\.php)?(?:/[a-z]{2}(?:[-_][a-z]{2})?)?(?:/shop|/store)?"
_OWN_AREA = _any_of("""
    wp-admin my-account mein-konto mon-compte mi-cuenta minha-conta (?:il-)?mio-account
    mijn-account moje-konto mitt-konto
""")
_AREA_AT_ROOT = _any_of("""
    admin administrator administration backend dashboard accounts? customer settings konto
    kundenkonto compte cuenta conta
""")
_AREA = re.compile(rf"(?:(?:/(?!faq/|help/)[^/]*)*?/{_OWN_AREA}|{_LOCALE}/{_AREA_AT_ROOT})(?=/|$)")
_SIGN_IN = re.compile(
    _any_of("(?:wp-)?log-in sign-in sign-up register (?:lost|forgot)-password anmelden connexion")
)
_INDEX = re.compile(_any_of("tags? topics? categor(?:y|ies) collections? wiki search glossary"))
_ARTICLES = re.compile(_any_of("blog news docs? help support faq guides? reference manual"))
_ID = re.compile(r"\d+|(?=.*\d)(?:[0-9a-f-]{12,}|[a-z0-9=]{16,})")
_SCRIPT = re.compile(r"\.(?:php|aspx?|ashx|jsp|cgi|do|action)$")
_ENDING = re.compile(rf"{_SCRIPT.pattern}|\.html?$|;.*")
_WORDS = re.compile(r"[^\W\d_]+")


class _Parts(NamedTuple):
    path: str
    segments: list[str]  # without a file ending
    query: dict[str, str]  # without the parameters that page or sort a listing


def acts(url: str) -> bool:
    """Return True if requesting the URL is all but sure to change something."""
    path, segments, query = parts = _parts(url)
    return (
        _carries(_NONCE, parts, url)
        or any(_is_command(name, value) for name, value in query.items())
        or any(_segment_acts(parts, at) for at in range(len(segments)))
        or bool(query and _SCRIPT.search(path) and _has_word(_DESTRUCTIVE, segments[-1]))
    )


def may_act(url: str) -> bool:
    """Return True if the URL acts, carries a token or a discount code, or ends in a verb."""
    parts = _parts(url)
    segments = parts.segments
    if acts(url) or _carries(_TOKEN, parts, url) or _DISCOUNT_CODE.search(url):
        return True
    if any(_CHANGE.fullmatch(s) and _has_object(parts, at) for at, s in enumerate(segments)):
        return not any(map(_INDEX.fullmatch, segments))
    is_article = any(_ARTICLES.fullmatch(s) or _INDEX.fullmatch(s) for s in segments[:-1])
    return bool(segments and _DESTRUCTIVE.fullmatch(segments[-1]) and not is_article)


def private_area(url: str) -> str | None:
    """Return the path of the admin or account area that the URL lies in or is the root of."""
    found = _AREA.match(_parts(url).path)
    return found[0] if found else None


def is_inside_private_area(url: str) -> bool:
    """Return True for all of such an area but its front page and its sign-in forms."""
    path, segments, query = _parts(url)
    area = _AREA.match(path)
    if not area or _SIGN_IN.fullmatch(segments[-1]):
        return False
    return bool(query or path[area.end() :].strip("/"))


def _parts(url: str) -> _Parts:
    address, _, query = url.partition("#")[0].partition("?")
    path = "/" + unquote("".join(address.split("/", 3)[3:])).lower()
    pairs = (unquote_plus(pair).lower().partition("=") for pair in re.findall("[^&;]+", query))
    # PHP and Rails nest parameters, as in TYPO3's `tx_cart[action]`.
    named = ((name.rstrip("[]").rpartition("[")[2], value) for name, _, value in pairs)
    return _Parts(
        path,
        [_ENDING.sub("", segment) for segment in path.split("/") if segment],
        {n: value for n, value in named if not _LISTING.fullmatch(n) or _is_command(n, value)},
    )


def _carries(token: re.Pattern[str], parts: _Parts, url: str) -> bool:
    """Return True if there is such a token, unless it only turns a page or opens a sign-in form."""
    _, segments, query = parts
    if "form_key" in segments:  # Magento puts parameters in the path
        return True
    if not any(token.fullmatch(name) and value for name, value in query.items()):
        return False
    turns_page = len(query) == 1 and re.search(r"[?&](?:paged?=\d|offset=\d|cursor=|after=)", url)
    return not (turns_page or (segments and _SIGN_IN.fullmatch(segments[-1])))


def _is_command(name: str, value: str) -> bool:
    """Return True for a parameter such as `action=trash`, `remove_item=3` or `logout`."""
    if _PAGE_NAME.fullmatch(name):
        return bool(_ALWAYS.fullmatch(value))
    if _DISPATCHER.fullmatch(name):
        last = re.split("[./]", value)[-1]
        named = any(command.fullmatch(last) for command in (_ALWAYS, _CHANGE, _SHOP_COMMAND))
        return named or _has_word(_DESTRUCTIVE, value)
    return bool(_ALWAYS.fullmatch(name) or _DESTRUCTIVE.fullmatch(name))


def _segment_acts(parts: _Parts, at: int) -> bool:
    path, segments, query = parts
    segment, before = segments[at], segments[at - 1] if at else ""
    if _INDEX.fullmatch(before):
        return False
    if _ALWAYS.fullmatch(segment):
        return True
    if _CART.fullmatch(segment):
        given = [*segments[at + 1 : at + 2], *query, query.get("products", "")]
        return any(_FILL.fullmatch(each) or _CART_LINES.fullmatch(each) for each in given)
    if _DESTRUCTIVE.fullmatch(segment):
        alone = re.fullmatch(rf"{_LOCALE}/{_LEAVE}/?", path)
        return bool(alone or _has_object(parts, at) or _AREA.match(path) or _CART.fullmatch(before))
    # A slug may hold a verb too, as in /p/remove-stain-spray/12.
    return bool(_AREA.match(path) and _has_object(parts, at) and _has_word(_DESTRUCTIVE, segment))


def _has_object(parts: _Parts, at: int) -> bool:
    """Return True if an id stands beside the segment, or a query follows it."""
    beside = parts.segments[max(at - 1, 0) : at + 2]
    return any(map(_ID.fullmatch, beside)) or bool(parts.query and at == len(parts.segments) - 1)


def _has_word(verbs: re.Pattern[str], text: str) -> bool:
    return any(map(verbs.fullmatch, _WORDS.findall(text)))
