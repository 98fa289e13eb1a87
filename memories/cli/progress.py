"""A progress bar for commands that may take long."""

import contextlib
from collections.abc import Callable, Iterator

from tqdm import tqdm


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes how much is done and the total, and draws a bar.

    The bar is on standard error, and shows only if the work takes a while.
    """
    with tqdm(desc=label, unit="", delay=2, mininterval=0.5) as bar:

        def report(done: int, total: int) -> None:
            if done < bar.n:  # The work has started counting again.
                bar.n = bar.last_print_n = 0
            bar.total = total
            bar.update(done - bar.n)

        yield report
