"""What blocks look like. No entry decides alone: they are weighed, on pages with little text."""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


# How much text a page has.
EVIDENT_CONTENT = 1800  # bytes outside boilerplate; the wordiest block pages have half of this
SOME_TEXT = 250  # bytes outside links, after the first heading
BARE_PAGE = 120  # characters
OUTAGE_NOTICE = 500  # characters; a longer page may be help about an outage
MANY_LINKS = 15

# Headers by which a firewall says outright that it answered in the site's place.
CHALLENGE_HEADERS = {
    "cf-mitigated": {"challenge"},
    "x-amzn-waf-action": {"challenge", "captcha"},
    "x-vercel-mitigated": {"challenge"},
}
ROBOT_STATUSES = frozenset({418, 999})  # in no standard; in practice sent only to robots
REFUSING_STATUSES = frozenset({401, 403, 405, 406, 429})
CHALLENGE_STATUSES = REFUSING_STATUSES | {503}

# Code that only a challenge has, without the sensor scripts that its vendor adds to every page.
CHALLENGE_CODE = (
    b"_cf_chl_opt",  # Cloudflare
    b"cf-browser-verification",
    b"captcha-delivery.com",  # DataDome
    b"px-captcha",  # HUMAN
    b"wudnsai=",  # Imperva
    b"sucuri_cloudproxy_js",
    b"anubis_challenge",
    b"gokuprops",  # AWS WAF
    b"sec-if-cpt-container",  # Akamai
    b"bm-verify",
    b"/.well-known/ddos-guard/",
    b"/.well-known/sgcaptcha",  # SiteGround
    b"/errors/validatecaptcha",  # Amazon
)
# Firewalls' own cookies, which they may set on the very response that carries the page.
FIREWALL_COOKIE = re.compile(
    r"cf_clearance|__cf_bm|datadome|_px\w*|_abck|ak_bmsc|bm_\w+|aws-waf-token|reese84"
    r"|(?:incap_ses|visid_incap|sucuri_cloudproxy|__ddg)\w+"
)
CAPTCHA = (b"captcha", b"cf-turnstile")
COOKIE_RELOAD = (
    re.compile(rb"document\.cookie\s*=[^=]"),
    re.compile(rb"location(?:\.(?:reload|replace|assign)\s*\(|(?:\.href)?\s*=[^=])"),
)

CHALLENGE_WORDING = _any_of(
    r"\b(?:check|verify)(?:ing)? your (?:browser|connection|request)",
    r"checking if the site connection is secure|security of your connection",
    r"\byou(?: are|['’]re) (?:not )?(?:a )?(?:human|robot|bot)\b",
    r"\bare you (?:a )?(?:human|robot|bot)\b|robot or human",
    r"^(?:just a moment|one moment, please|attention required|one more step)",
    r"complete the security check|pardon our interruption|ddos protection by",
    r"using a security service to protect itself",
    r"(?:unusual|automated|suspicious) (?:traffic|requests|activity) from your",
    r"\byou(?: have|['’]ve) been (?:temporarily )?(?:blocked|banned)",
    r"\byour (?:access|ip|request)\b.{0,80}?\b(?:been|was|is) (?:temporarily )?(?:blocked|banned)",
    r"enable (?:js|javascript) and (?:cookies|disable any ad)",
    r"sie (?:ein mensch|kein roboter) sind|vous (?:êtes (?:un )?humain|n['’]êtes pas un robot)",
    r"(?:eres|es) (?:un )?(?:ser )?humano|no eres un robot|вы не робот|人机验证|安全验证",
)
DENIAL_WORDING = _any_of(
    r"access (?:to this page has been |is )?(?:denied|blocked)",
    r"request(?:ed url was)? (?:rejected|blocked|unsuccessful)",
    r"^(?:403 )?forbidden$|too many requests|this page can['’]t be displayed",
    r"zugriff verweigert|accès refusé|acceso denegado|доступ запрещ",
)
# Whole phrases, because a page may well be called "Maintenance technician".
OUTAGE_WORDING = _any_of(
    r"\b(?:(?:down|unavailable) for|under|undergoing) (?:scheduled )?maintenance\b",
    r"\b(?:maintenance mode|(?:service|site|temporarily) unavailable|bad gateway)\b",
    r"\b(?:server|database|application) error\b|error establishing a database connection",
    r"\ban? (?:unexpected )?error (?:has )?occurred|something went wrong|session (?:has )?expired",
    r"wartungsmodus|wegen wartungsarbeiten|site en maintenance|en cours de maintenance",
    r"(?:sitio|web|estamos) en mantenimiento|sito in manutenzione|(?:site|estamos) em manutenção",
    r"bakım modu|site(?:miz)? bakımda|сайт на (?:техническом )?обслуживании",
)
# Mere stems will do here, since they count only on a page that stands in for most of a site.
WALL_WORDING = _any_of(
    r"(?:not|n['’]t|only|un)\s?available|your (?:country|region|location)|denied|blocked|forbidden",
    r"maintenance|construction|\bsoon\b|shortly|offline|updating|temporar|please wait|\bsorry\b",
    r"\bconsent|before you continue|(?:sign|log) ?in to|\b(?:legal|drinking) age",
    r"nicht verfügbar|ihrem land|wartung|\bbald\b|zustimm|einwillig",
    r"(?:pas|in|no|non|não)\s?(?:est[aá] |è )?dispon[ií]|votre pays|bientôt",
    r"mantenimiento|próximamente|manuten|em breve|niet beschikbaar|onderhoud|binnenkort",
    r"niedostępn|tillgänglig|tilgængelig|tilgjengelig|saatavilla|kullanılam|bakım|недоступ",
    r"维护|維護|不可用|メンテナンス|ご利用いただけません|점검",
)
WALL_OPENING = 400  # characters, within which a wall says what it is
# A number to quote to the site's support, and the form that Akamai gives it.
REFERENCE = _any_of(r"\b(?:incident|support|ray) id\b", r"\breference (?:#|id\b)")
EDGE_REFERENCE = re.compile(r"\b\d\d?\.[\da-f]{6,8}\.1\d{9}\.[\da-f]{5,8}\b")

# Interstitials. These are names in addresses and in code, which do not vary with a page's language.
SIGN_IN_ADDRESS = _any_of(
    r"(?:wp|users?|members?|customer|account|service|web|secure)?[-_]?(?:log|sign)[-_]?[io]n"
    r"(?:[-_]?(?:page|form))?",
    r"auth|authenticate|authwall|sso|password",
)
# Characters of prose that a sign-in page may have, by how many it has of these three: an address
# that names it, a return URL, and a form outside the boilerplate.
SIGN_IN_PROSE = {1: 0, 2: 600, 3: EVIDENT_CONTENT}
REFERRAL_PARAMETERS = _any_of(r"\w*from|ref(?:err?er)?|source|utm_\w+")  # no return URLs
DRAWER_NAMES = _any_of(r"drawer|modal|drop-?down|off-?canvas|pop-?(?:up|over)|sidebar|widget")
PRIVACY_ADDRESS = _any_of(r".*(?:consent|cookie|privacy|gdpr).*")
CONSENT_ADDRESS = _any_of(r"[a-z]*consent|myprivacy|(?:consent|cookies?|privacy)[-_]?(?:wall|gate)")
CONSENT_HOST = _any_of(r"(?:https?:)?//consent\.")
CONSENT_NAMES = _any_of(
    r"consent|gdpr|(?:cookie|privacy)[-_]?(?:wall|gate)",
    r"sp_message_container|onetrust|didomi|qc-cmp|cookiebot",  # consent managers
)
QUEUE_ADDRESS = _any_of(r"queue(?:-it)?|wait|waiting[-_]?room")
QUEUE_NAMES = _any_of(r"(?<!\ben)(?<!\bde)queue|wait(?:ing)?[-_ ]?room")
QUEUE_VARIABLES = re.compile(r"waitTimeKnown|queueIsFull")  # of Cloudflare's template
INTERSTITIAL_ADDRESSES = (CONSENT_ADDRESS, QUEUE_ADDRESS)
QUEUE_RELOAD = 120  # seconds at most; a news page reloads less often
TIMED_RELOAD = (re.compile(r"set(?:Timeout|Interval)\s*\("), re.compile(r"location\.reload\s*\("))
RELOAD_IN_TIMER = re.compile(r"set(?:Timeout|Interval)\s*\([^,}]{0,200}location\.reload")
LIVE_DATA_TAGS = ("th", "pre", "canvas", "video", "audio", "textarea")
UNTYPED_INPUTS = frozenset({"hidden", "submit", "button", "image", "checkbox", "radio"})

# An app's shell.
MOUNT_IDS = _any_of(
    r"(?:[\w-]*[-_])?(?:app|root)(?:[-_](?:container|mount|shell))?",
    r"_*(?:next|nuxt|gatsby|svelte|application|main|content)",
)
MOUNT_TAGS = _any_of(r"main|(?:\w+-)*app(?:-root)?|router-(?:view|outlet)")
MOUNT_ATTRIBUTES = frozenset({"data-reactroot", "ng-app", "ng-view", "ui-view", "data-v-app"})
PLACEHOLDER = re.compile(
    r"\W*+(?>(?:(?:now )?loading(?: \w+){0,2}|please wait|redirecting|one moment"
    r"|chargement|cargando|wird geladen"
    r"|(?:[^.!]|\.\w){0,80}(?:enable|requires?|needs?|without|turn on) javascript[^.!]{0,60}"
    r"|javascript is (?:required|disabled)[^.!]{0,60}|please enable it[^.!]{0,30})\W*){0,3}",
    re.I,
)
PLACEHOLDER_LENGTH = 250
MOUNTS_EXAMINED = 20
ANALYTICS_SNIPPET = 1000  # a longer script does more than count visitors
SCRIPT_TYPES = frozenset({"", "module", "text/javascript", "application/javascript"})
ANALYTICS = _any_of(
    r"googletagmanager|google-analytics|\bgtag\(|plausible|matomo|cloudflareinsights"
)
MEDIA_TAGS = (
    "img",
    "picture",
    "video",
    "audio",
    "canvas",
    "iframe",
    "frame",
    "object",
    "embed",
    "input",
    "textarea",
)

# Markup that a shell carries on every route, and so says nothing of the page at hand.
SITE_TYPES = frozenset(
    {"BreadcrumbList", "Corporation", "NewsMediaOrganization", "OnlineStore", "Organization"}
    | {"SiteNavigationElement", "SoftwareApplication", "WebApplication", "WebPage", "WebSite"}
)
FULL_SUBJECT = 1000  # bytes of JSON in one node; a stub for link previews has a few hundred

# What surrounds the content on every page of a site.
BOILERPLATE_TAGS = ("nav", "header", "footer", "aside", "dialog")
BOILERPLATE_NAMES = _any_of(
    r"(?:(?:site|main|top|page)[-_])?(?:nav|navbar|navigation|menu|header|footer)",
    r"banner|contentinfo|dialog|skip[\w-]*|cookie[\w-]*",
)
