"""Giving a scan a smaller budget, so that a small site is sampled."""


def limit_requests(most):
    from crawler.operations import scan

    scan.MOST_REQUESTS = most
