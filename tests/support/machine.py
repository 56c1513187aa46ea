"""A machine that lets a test command down (`prepare=`)."""

import ctypes
import sys

from crawler.run import page_steps

ROOM_FOR_A_MESSAGE = 1500


def limit_files(size, pid=0):
    import resource  # which Windows lacks

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, size))


def fill_disk_at(name):
    """From the moment that such a file is begun, no file can grow, the database included."""

    def watch(event, arguments):
        if event == "open" and str(arguments[0]).endswith(f"{name}.partial"):
            limit_files(ROOM_FOR_A_MESSAGE)

    sys.addaudithook(watch)


def obey_permissions():
    """Root without its capabilities still reaches the test's folder, as another user would not."""
    version_3, this_process = 0x20080522, 0
    header, none = (ctypes.c_uint32 * 2)(version_3, this_process), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0


def break_parser_on(path):
    extract = page_steps.extract_markup

    def failing(document):
        if document.url.endswith(path):
            raise RuntimeError("the parser gave up")
        return extract(document)

    page_steps.extract_markup = failing
