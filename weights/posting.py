"""Posting JSON to a model's server, as the embeddings, the LLM and the reranker all do.

Errors name neither the URL nor the answer's body, since either may hold the key.
"""

import time

import httpx2

from weights import ModelError, NoAnswerError
from weights.loopback import is_loopback

ATTEMPTS = 4
FIRST_DELAY_SECONDS = 0.25
"""The wait before a retry, which doubles each time."""
PAUSE_SECONDS = 30
"""After a failure, calls fail at once for this long, so that each does not wait anew."""
MOST_BYTES = 16_000_000
"""The size of an answer. The largest real one, a batch of wide vectors, has about 4 MB."""

_REFUSALS = {400, 413, 422}
"""The statuses that blame the request."""
_TOO_LONG = b"too large to process"
"""How llama.cpp refuses a text, which it does with the status 500."""
_PASSING_FAULTS = {408, 429}
"""The statuses that are worth a retry, beside the server's own errors."""


class RefusedError(ModelError):
    """The server works, but does not take this request. Its `answer` is not fit to show."""

    def __init__(self, message: str, answer: bytes) -> None:
        super().__init__(message)
        self.answer = answer


class Poster:
    """Posts to one address. `name` is what errors call the server, as in "the LLM"."""

    def __init__(
        self, name: str, address: str, key: str, key_variable: str, attempts: int = ATTEMPTS
    ) -> None:
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{key_variable} holds a character that a key cannot have")
        if not address.lower().startswith(("http://", "https://")):
            raise ModelError(f"the address of {name} must start with http:// or https://")
        self._name, self._address, self._attempts = name, address, attempts
        try:
            self._client = httpx2.Client(
                headers={"Authorization": f"Bearer {key}"} if key else {},
                # With a transport given, the proxy variables are ignored. A proxy would take the
                # texts and the key off this machine.
                transport=httpx2.HTTPTransport() if is_loopback(address) else None,
            )
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            raise ModelError(
                f"{name} cannot be reached with these proxy and certificate variables"
                f" ({type(error).__name__})"
            ) from None
        self._failure, self._paused_until = "", 0.0

    def post(self, body: object, seconds: float) -> bytes:
        """Send the body and return the answer's. `seconds` is for all the attempts together."""
        if time.monotonic() < self._paused_until:
            raise ModelError(self._failure)
        try:
            return self._post_with_retries(body, time.monotonic() + seconds)
        except RefusedError:
            raise  # Another request may well be taken.
        except ModelError as error:
            self.pause(error)
            raise

    def pause(self, error: ModelError) -> None:
        """Have the next calls fail at once with this error. A running pause is not prolonged."""
        if time.monotonic() >= self._paused_until:
            self._failure, self._paused_until = str(error), time.monotonic() + PAUSE_SECONDS

    def _post_with_retries(self, body: object, deadline: float) -> bytes:
        """Try again while the fault may pass and there is time."""
        for attempt in range(1, self._attempts + 1):
            delay = FIRST_DELAY_SECONDS * 2 ** (attempt - 1)
            failure: type[ModelError] = NoAnswerError
            try:
                response, content = self._try(body, deadline)
            except (httpx2.TimeoutException, TimeoutError):
                fault = "timed out"
            except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
                fault = f"cannot be reached ({type(error).__name__})"
            else:
                if response.is_success:
                    return content
                failure, fault = ModelError, f"answered HTTP {response.status_code}"
                if response.status_code in _REFUSALS or _TOO_LONG in content:
                    raise RefusedError(f"{self._name} {fault}", content)
                if response.status_code not in _PASSING_FAULTS and not response.is_server_error:
                    break
                asked = response.headers.get("retry-after", "")
                delay = max(delay, float(asked) if asked.isdecimal() else 0)
            if attempt == self._attempts or time.monotonic() + delay > deadline:
                break
            time.sleep(delay)
        raise failure(f"{self._name} {fault}")

    def _try(self, body: object, deadline: float) -> tuple[httpx2.Response, bytes]:
        """Make one request that ends by the deadline.

        The client's own time-out is for each read, so a slow trickle would never reach it.
        """
        left = max(deadline - time.monotonic(), 0.01)
        content = bytearray()
        with self._client.stream("POST", self._address, json=body, timeout=left) as response:
            for chunk in response.iter_bytes():
                if time.monotonic() > deadline:
                    raise TimeoutError
                content += chunk
                if len(content) > MOST_BYTES:
                    raise ModelError(f"{self._name} answered with more than {MOST_BYTES:,} bytes")
        return response, bytes(content)
