"""The signs of what writes markup, and where its markup is edited.

Every sign is in lower case, and is something that the emitter itself writes into a page. A host of
images is no sign, since other sites borrow them.
"""

from typing import NamedTuple


class Plugin(NamedTuple):
    """A plugin or app. Its signs are on or beside the markup that it wrote."""

    name: str
    edited: str  # completes "Edit it …"
    names: str = ""  # how an id or class begins, of its script or of an element around its item
    comment: str = ""  # part of the comment with which its output begins


class Writer(NamedTuple):
    """A plugin that writes one type, in a script with no name or in another plugin's graph."""

    name: str
    edited: str
    type: str
    sign: bytes  # of the card that shows the same facts


class Platform(NamedTuple):
    """What built the page. It is named for markup that has no nearer sign.

    An extension need leave no sign, so the name of a platform that takes extensions allows for one.
    """

    name: str
    edited: str
    signs: tuple[bytes, ...] = ()
    generator: bytes = b""  # how its `<meta name="generator">` begins


THEME_OR_PLUGIN = "theme or plugin"  # of a platform whose plugins often leave no sign
_WIDGET = "in the app's settings for rich snippets, where it can also be turned off"
_CARD = "in the recipe's card, in the post's editor"

PLUGINS = (
    Plugin(
        "Yoast SEO",
        "in Yoast SEO > Settings, in the post's Schema tab, or with the wpseo_schema filters",
        "yoast-schema-graph",
        "optimized with the yoast seo",
    ),
    Plugin(
        "Rank Math",
        "in the post's Schema tab, or in Rank Math > Titles & Meta",
        "rank-math-schema",
        "by rank math",
    ),
    Plugin(
        "All in One SEO",
        "in the post's Schema tab, or in All in One SEO > Search Appearance",
        "aioseo-schema",
        "all in one seo",
    ),
    Plugin("Schema & Structured Data for WP", "in Structured Data > Schema Types", "saswp-"),
    Plugin("Slim SEO", "in Settings > Slim SEO, or with its schema filters", "slim-seo-schema"),
    Plugin("The SEO Framework", "in SEO > Schema.org Settings", comment="the seo framework"),
    Plugin("Schema Pro", "in Settings > Schema Pro", comment="optimized by schema pro"),
    Plugin("Squirrly SEO", "in Squirrly SEO's JSON-LD settings", comment="squirrly seo"),
    Plugin("Site Reviews", "in Site Reviews > Settings > Schema", "site-reviews-schema"),
    Plugin("EasyRecipe", _CARD, "easyrecipe"),
    Plugin("Jetpack Recipes", _CARD, "jetpack-recipe"),
    Plugin("Judge.me", _WIDGET, "jdgm-"),
    Plugin("Yotpo", _WIDGET, "y-rich-snippet"),
    Plugin("Bazaarvoice", _WIDGET, "bv-jsonld bvseo bvrrcontainer"),
    Plugin("Stamped", _WIDGET, "stamped-"),
    Plugin(
        "Jekyll SEO Tag",
        "in the page's front matter, or in _config.yml",
        comment="begin jekyll seo tag",
    ),
)

WRITERS = (
    Writer("WP Recipe Maker", _CARD, "Recipe", b'class="wprm-recipe-container'),
    Writer("Tasty Recipes", _CARD, "Recipe", b'id="tasty-recipes-'),
    Writer("Create by Mediavine", _CARD, "Recipe", b'id="mv-creation-'),
    Writer("WPZOOM Recipe Card", _CARD, "Recipe", b'class="wp-block-wpzoom-recipe-card'),
    Writer("WP Review", "in the post's Review box", "Review", b'class="review-wrapper wp-review'),
    Writer(
        "The Events Calendar",
        "in the event, its venue or its organizer",
        "Event",
        b'id="tribe-events',
    ),
    Writer(
        "WP Job Manager",
        "in the listing, under Job Listings",
        "JobPosting",
        b'class="single_job_listing',
    ),
)

# The first that fits is named. A front end comes before the system that it may draw on.
PLATFORMS = (
    Platform(
        "Next.js component",
        "in the component that renders it, under app/ or pages/",
        (b"/_next/static/",),
    ),
    Platform(
        "Nuxt page or module",
        "in the page's useHead or useSchemaOrg call or its template, or else in nuxt.config",
        (b"/_nuxt/",),
    ),
    Platform(
        "Gatsby component or plugin",
        "in the page's Head export or SEO component, or else in gatsby-config",
        (b'id="___gatsby"',),
        b"gatsby",
    ),
    Platform(
        "Astro component", "in the layout or component, under src/", (b'"/_astro/',), b"astro"
    ),
    Platform(
        "SvelteKit component",
        "in the route's svelte:head, under src/routes/",
        (b"/_app/immutable/",),
    ),
    Platform(
        "Shopify theme or app",
        "in Online Store > Themes > Edit code, in layout/theme.liquid or snippets/, "
        "or else in an app's settings",
        (b"shopify.theme", b"/cdn/shop/t/", b"shopify-section"),
    ),
    Platform(
        f"WordPress {THEME_OR_PLUGIN}",
        "in the theme's templates, or else in a plugin: search wp-content/ for the type's name",
        (b"/wp-content/themes/", b"/wp-content/plugins/", b"/wp-content/cache/", b"/wp-includes/"),
        b"wordpress",
    ),
    Platform(
        "Squarespace or injected code",
        "in the item's own fields or in Business Information, from which Squarespace builds it. "
        "Markup that was added by hand is in Code Injection",
        (b"<!-- this is squarespace.", b"static.squarespace_context"),
    ),
    Platform(
        "Wix or an app",
        "in the page's SEO panel, under Advanced SEO > Structured data markup, in SEO Settings, "
        "or else in an app",
        generator=b"wix.com",
    ),
    Platform(
        "Webflow or custom code",
        "in the page's settings, under Schema markup or Custom code, or in an Embed element",
        (b"data-wf-site=",),
        b"webflow",
    ),
    Platform(
        "BigCommerce theme or app",
        "in Storefront > Themes > Edit Theme Files, under templates/components/, "
        "as in products/schema.html, or else in Script Manager",
        (b"data-stencil-stylesheet", b"var bcdata"),
    ),
    Platform(
        "PrestaShop theme or module",
        "in the theme's templates/_partials/microdata/ or templates/catalog/, or in an SEO module",
        (b"var prestashop =",),
        b"prestashop",
    ),
    Platform(
        "Magento theme or extension",
        "in the theme's Magento_Catalog templates and layout, or in an SEO extension's settings",
        (b"text/x-magento-init", b"mage.cookies", b"/mage/requirejs/", b"hyva.getformkey"),
    ),
    Platform(
        f"Shopware {THEME_OR_PLUGIN}",
        "in the theme's storefront templates, by extending the block that holds it",
        (b"window.saleschannelid", b"/themes/frontend/responsive/"),
    ),
    Platform(
        "Salesforce Commerce Cloud cartridge",
        "in the storefront cartridge's ISML templates, or its structuredDataHelper.js",
        (b"/on/demandware.static/",),
    ),
    Platform(
        "SAP Commerce extension", "in the storefront extension's JSP tags", (b"/_ui/responsive/",)
    ),
    Platform("HCL Commerce template", "in the store's page templates", (b"/wcsstore/",)),
    Platform(
        "VTEX theme or app",
        "in the store's theme or CMS templates, or else in an app",
        (b"io.vtex.com.br/",),
        b"vtex",
    ),
    Platform(
        "OpenCart theme or extension",
        "in the theme's template/product/, or in an SEO extension",
        (b"catalog/view/theme/", b"catalog/view/javascript/"),
    ),
    Platform(
        "nopCommerce or a plugin",
        "in the theme's Views/Product/, or else in a plugin",
        generator=b"nopcommerce",
    ),
    Platform(
        "Odoo or a module", "in the QWeb view, through the website's HTML editor", generator=b"odoo"
    ),
    Platform(
        "Django Oscar template",
        "in your override of Oscar's templates, such as oscar/catalogue/detail.html",
        (b"oscar.init()", b"/oscar/css/styles."),
    ),
    Platform(
        "Drupal theme or module",
        "in Configuration > Search and metadata > Metatag, or in the theme's templates",
        (b"drupal-settings-json", b"drupal.settings"),
        b"drupal",
    ),
    Platform(
        "Joomla or an extension",
        "in the article's Schema tab, in the template's overrides, or else in an extension",
        (b"joomla-script-options",),
        b"joomla",
    ),
    Platform(
        "TYPO3 template or extension",
        "in the site package's Fluid templates, or else in an extension",
        (b"/typo3temp/",),
        b"typo3",
    ),
    Platform(
        "Craft CMS template or SEOmatic",
        "in SEOmatic > Content SEO, or in templates/",
        generator=b"seomatic",
    ),
    Platform(
        "Adobe Experience Manager component",
        "in the component's HTL template",
        (b"/etc.clientlibs/",),
    ),
    Platform(
        "HubSpot template or module",
        "in the page's head HTML, or in the Design Manager",
        generator=b"hubspot",
    ),
    Platform(
        "Framer or custom code", "in the page's settings, under Custom Code", generator=b"framer"
    ),
    Platform("Blogger theme or gadget", "in Theme > Edit HTML, or in Layout", generator=b"blogger"),
    Platform(
        "Ghost or injected code",
        "in the post's or the site's settings, from which {{ghost_head}} builds it, "
        "or in Code injection",
        generator=b"ghost",
    ),
    Platform(
        "Hugo theme PaperMod or own layout",
        "in the page's front matter, or in your own copy of the partial templates/schema_json.html",
        (b"gohugo.io/?utm_source=papermod", b'rel="preload stylesheet" as'),
    ),
    Platform(
        "Hugo theme or layout",
        "in the page's front matter, or in your own copy of the theme's partial, under layouts/",
        (b'powered by <a href="https://gohugo.io',),
        b"hugo",
    ),
    Platform(
        "Jekyll layout or plugin",
        "in _layouts/ or _includes/, or else in a plugin",
        generator=b"jekyll",
    ),
    Platform("Eleventy layout or plugin", "in the layout, under _includes/", generator=b"eleventy"),
    Platform(
        "Docusaurus or a plugin",
        "in the front matter, or by swizzling the component",
        generator=b"docusaurus",
    ),
)

WOOCOMMERCE = Plugin(
    "WooCommerce",
    "in the product's own fields, or with the filter woocommerce_structured_data_product",
)
SHOPIFY_THEME = Plugin(
    "Shopify theme", "in Online Store > Themes > Edit code, in sections/ or snippets/"
)
SHOPIFY_APP = Plugin(
    "Shopify app", "in the app's settings, or turn its block off in the theme editor"
)
# For markup that is there only after rendering, and has no other sign.
INJECTED = Plugin(
    "a tag manager or other script", "in the tag manager's container, or in the script that adds it"
)
NAMED_SCRIPT = Plugin("the script named", "in the template that holds that name")
OTHERS = (WOOCOMMERCE, SHOPIFY_THEME, SHOPIFY_APP, INJECTED, NAMED_SCRIPT)
