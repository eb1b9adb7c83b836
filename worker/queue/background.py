"""Jobs that repeat in threads of their own."""

import threading
from collections.abc import Callable


class BackgroundJobs:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.threads: list[threading.Thread] = []

    def repeat(self, job: Callable[[], None], pause: float, retry: Callable[[Exception], bool]) -> None:
        """Run the job until `stopping` is set. `retry` is given each error, and says whether to go on."""

        def loop() -> None:
            while not self.stopping.is_set():
                try:
                    job()
                except Exception as error:
                    if not retry(error):
                        return
                self.stopping.wait(pause)

        self.threads.append(threading.Thread(target=loop, daemon=True))
        self.threads[-1].start()

    def join(self, seconds: float) -> None:
        """Wait so long for each job to end."""
        for thread in self.threads:
            thread.join(seconds)
