"""The process that starts the workers of `serve`, and replaces those that die."""

from uvicorn.supervisors import Multiprocess


class Supervisor(Multiprocess):
    """uvicorn's own, which is not documented.

    `uvicorn.run` cannot take a TCP socket that is already bound, which `--port 0` needs, and does
    not tell how the workers ended.
    """

    def keep_subprocess_alive(self) -> None:
        # uvicorn keeps the worker's end of the pipe for health checks open here too. If a worker
        # died during a check, the pipe would not end, and the check would wait its whole time.
        for worker in self.processes:
            worker.child_conn.close()
        super().keep_subprocess_alive()
