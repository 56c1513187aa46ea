"""Scrapy settings. A project's configuration overrides them, and `-s` overrides both."""

from scrapy.settings import default_settings

BOT_NAME = "tiercrawl"
SPIDER_MODULES = ["crawler.spiders"]
COMMANDS_MODULE = "crawler.commands"

# The download handler, the escalating middleware, robots.txt, pace and boundaries.
# Our spiders add `crawler.addon.Tiercrawl` themselves.
ADDONS = {"crawler.ladder.addon.Ladder": 0}

# Whatever a project or `-s` lists is added to these.
ITEM_PIPELINES = {
    "pipelines.inbox.InboxPipeline": 100,  # first: the raw response is durable before it is read
    "pipelines.staging.StagingPipeline": 200,
    "pipelines.jsonld.StructuredDataPipeline": 300,
    "pipelines.audit.AuditPipeline": 400,  # needs the structured data, as records do
    "pipelines.records.RecordsPipeline": 500,
    "pipelines.feed.FeedPipeline": 900,  # late, so that no other pipeline is handed whole pages
}

EXTENSIONS = {
    "scrapy.extensions.feedexport.FeedExporter": None,
    "crawler.compat.feed_exporter.CheckedFeedExporter": 0,
}

# Both listen on a port and execute what they are sent.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
# Scrapy would still import them, and a web server with them.
EXTENSIONS_BASE = {
    name: order
    for name, order in default_settings.EXTENSIONS_BASE.items()
    if not name.endswith(("RemoteControl", "TelnetConsole"))
}

# The frontier decides what is fetched, and in which order.
SCHEDULER_MEMORY_QUEUE = "scrapy.squeues.FifoMemoryQueue"
SCHEDULER_PRIORITY_QUEUE = "scrapy.pqueues.ScrapyPriorityQueue"
SPIDER_MIDDLEWARES = {
    "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
    "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": None,
    "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
}

# A response gives one item, and Scrapy starts this many tasks for every response.
CONCURRENT_ITEMS = 1
WARN_ON_GENERATOR_RETURN_VALUE = False

FEED_EXPORTERS = {"csv": "crawler.formats.csv_feed.JsonCellsExporter"}
FEED_EXPORT_ENCODING = "utf-8"
LOG_LEVEL = "INFO"
RETRY_GIVE_UP_LOG_LEVEL = "DEBUG"  # a run sums its failures up
DEFAULT_DROPITEM_LOG_LEVEL = "DEBUG"
