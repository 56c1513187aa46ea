"""Decompression whose failures end in a `Durur`."""

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawler.ladder.climb import give_up
from crawler.ladder.tiers import Reason


class Compression(HttpCompressionMiddleware):
    """An error in `process_response` skips `process_exception`, so the ladder would not see it."""

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        if not response.body:  # a 304 may repeat the Content-Encoding of a body it does not carry
            return response
        try:
            return super().process_response(request, response)
        except IgnoreRequest as error:
            raise give_up(request, Reason.TOO_LARGE, response.status) from error
        except Exception as error:  # each codec has its own error for a damaged stream
            raise give_up(request, Reason.CONNECTION_ERROR, response.status) from error
