"""Times the installed package for `scripts/bench bindings`, which makes the input and the table.

It prints seconds of CPU time: for the first `Fold` and a later one, and then for each request, for
rewriting it as text, rewriting it as an object, and only writing and parsing it.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from toolfold import Api, Fold

# Work is repeated until it has taken this long.
PATIENCE_SECONDS = 0.1


def main() -> None:
    given = json.loads(Path(sys.argv[1]).read_bytes())
    make = partial(Fold, given["tools"])
    making = [once(make), median(make)]
    fold = make()
    print(json.dumps([making, [rewriting(fold, api, body) for api, body in given["requests"]]]))


def rewriting(fold: Fold, api: Api, body: dict[str, Any]) -> list[float]:
    text = json.dumps(body)
    assert fold.rewrite(api, body) != body, f"nothing was rewritten on {api}"
    return [
        median(lambda: fold.rewrite(api, text)),
        median(lambda: fold.rewrite(api, body)),
        median(lambda: json.loads(json.dumps(body, separators=(",", ":")))),
    ]


def median(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < PATIENCE_SECONDS:
        times.append(once(work))
    return statistics.median(times)


def once(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    main()
