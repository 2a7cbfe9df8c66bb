"""The command line: parse, call, print."""

import time

STARTED = time.monotonic()  # before any library is loaded, since a budget counts start-up too
