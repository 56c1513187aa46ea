from crawler.limits import MIB

CAP = 1024 * MIB


def cap_memory():
    """Past the cap, an allocation fails. Unlike RLIMIT_AS, it ignores space merely reserved."""
    import resource  # which Windows lacks

    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
