import contextlib
from collections.abc import Callable, Iterator

from tqdm import tqdm


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, which shows only if the work takes a while."""
    with tqdm(desc=label, unit="", delay=2, mininterval=0.5) as bar:

        def report(done: int, total: int) -> None:
            if done < bar.n:
                bar.n = bar.last_print_n = 0
            bar.total = total
            bar.update(done - bar.n)

        yield report
