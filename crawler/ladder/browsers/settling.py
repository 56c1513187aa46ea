"""When a rendered page is finished, and how long each sign of more to come is worth waiting."""

from dataclasses import dataclass

from crawler.ladder.tiers import Reason

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.2  # without a change or a request, after which scripts are taken to be done
# The longest waits, counted from when the document was parsed.
BUSY_SECONDS = 3.0  # tickers and long polls never go quiet
CONTENT_SECONDS = 5.0  # for a shell to fill, a selector to match or promised JSON-LD to arrive
MARKUP_SECONDS = 1.0  # for JSON-LD that nothing promised

# Runs in an isolated world, where the page can neither see it nor tamper with what it calls.
# It leaves out the HTML when that is too large, or, unless `afresh`, the same as last time.
LOOK = """(selectors, maxLength, afresh) => {
    if (document.readyState === "loading") return null;
    // Open shadow roots are written into their hosts, in a copy where nothing runs or loads.
    let root = document.documentElement;
    if (root && [...root.querySelectorAll("*")].some(element => element.shadowRoot)) {
        const inert = document.implementation.createHTMLDocument("");
        const flat = node => {
            const copy = inert.importNode(node, true);
            if (node.nodeType !== Node.ELEMENT_NODE) return copy;
            const copies = [copy, ...copy.querySelectorAll("*")];
            [node, ...node.querySelectorAll("*")].forEach((host, at) => {
                copies[at].prepend(...[...host.shadowRoot?.childNodes ?? []].map(flat));
            });
            return copy;
        };
        root = flat(root);
    }
    const has = selector => {
        try { return !!(root?.matches(selector) || root?.querySelector(selector)); }
        catch { return true; }
    };
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    const html = doctype + (root?.outerHTML ?? "");
    const changed = afresh || html !== globalThis.lastSeen;
    globalThis.lastSeen = html;
    const programs = [...document.querySelectorAll("script")].filter(s => !/json/i.test(s.type));
    const tooLarge = maxLength !== null && html.length > maxLength;
    return {
        url: location.href,
        html: changed && !tooLarge ? html.toWellFormed() : null,
        tooLarge,
        state: {
            active: programs.length > 0 || has("[onload], meta[http-equiv=refresh i]"),
            selectors_match: selectors.every(has),
            has_markup: has('script[type*="ld+json" i]'),
            promises_markup: programs.some(script => script.text.includes("ld+json")),
        },
    };
}"""


@dataclass(frozen=True, slots=True)
class ReadyState:
    active: bool  # the page has some means of changing itself
    selectors_match: bool
    has_markup: bool
    promises_markup: bool  # an inline script speaks of JSON-LD


def patience(
    state: ReadyState, block: Reason | None, *, quiet: bool, challenge_wait: float
) -> float:
    """The age in seconds at which a page in this state is taken as it is."""
    if not state.active:
        return 0
    if block is Reason.CHALLENGE:
        return challenge_wait
    if block or not state.selectors_match or (state.promises_markup and not state.has_markup):
        return CONTENT_SECONDS
    if not quiet:
        return BUSY_SECONDS
    return 0 if state.has_markup else MARKUP_SECONDS
