"""Tells on standard error what the benchmark is doing."""
import sys


def say(text):
    print(text, file=sys.stderr, flush=True)


def counting(what, items, total):
    """Passes `items` on. A terminal sees each hundredth of them counted, and a log each quarter."""
    steps, start, end = (100, "\r", "") if sys.stderr.isatty() else (4, "", "\n")
    for done, item in enumerate(items, 1):
        if done * steps // total > (done - 1) * steps // total:
            print(f"{start}  {what}: {done:,} of {total:,}", end="\n" if done == total else end,
                  file=sys.stderr, flush=True)
        yield item
