"""Asks a model on any OpenAI-compatible server.

A fault of one question raises UnansweredError. A fault of the server raises BotkitError, in every thread.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import openai

from botkit.errors import BotkitError
from botkit.language.dialect import Dialect, fault_of_the_text
from botkit.language.pacing import Pacer, asked_wait
from botkit.language.replies import InvalidReplyError, Reply, UnansweredError, read_reply
from botkit.language.server import DEFAULT_KEY_VARIABLE, Server

T = TypeVar("T")

ATTEMPTS = 3
_RATE_LIMIT_ATTEMPTS = 10
_LONGEST_WAIT = 300
_CONNECT_SECONDS = 10
_BAD_REQUEST = (400, 413, 422)


class _FailedError(Exception):
    """One request failed. `complaint` is the server's own text, without the key."""

    def __init__(self, cause: str, complaint: str = "", status: int | None = None) -> None:
        super().__init__(f"{cause}: {complaint[:300]}" if complaint else cause)
        self.cause, self.complaint, self.status = cause, complaint.lower(), status


class ChatClient:
    """Several threads may ask at once."""

    def __init__(self, server: Server, llm: str) -> None:
        self._server, self._llm = server, llm
        self._dialect = Dialect()
        self._has_answered = False
        self._pacer = Pacer(server.requests_per_minute)
        self._sdk = openai.OpenAI(
            base_url=server.base_url.strip().rstrip("/").removesuffix("/chat/completions"),
            api_key=server.api_key or "none",
            # The SDK's own retries would multiply ours, and would not hold back the other threads.
            max_retries=0,
            timeout=openai.Timeout(server.timeout, connect=min(server.timeout, _CONNECT_SECONDS)),
            # A redirect would take the text to a server that the user did not name.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def ask(self, instruction: str, data: str, parse: Callable[[Reply], T], schema: Mapping[str, Any] | None) -> T:
        """The reply as `parse` reads it, asked for again while that raises InvalidReplyError.

        `schema` is the reply's JSON schema, for servers that enforce one.
        """
        reminder = ""
        for attempt in range(ATTEMPTS):
            messages = [{"role": "system", "content": instruction + reminder}, {"role": "user", "content": data}]
            # At temperature 0, a model would repeat its mistake.
            reply = self._reply({"messages": messages}, schema, temperature=0.3 * attempt)
            if reply.finish_reason == "content_filter":
                raise UnansweredError("the server's content filter withheld the reply")
            try:
                return parse(reply)
            except InvalidReplyError as error:
                cause = str(error)
                reminder = f"\nYour last answer could not be used: {cause}."
        raise UnansweredError(f"no valid reply in {ATTEMPTS} tries: {cause}")

    def close(self) -> None:
        self._pacer.stop("the run has ended")
        self._sdk.close()

    def _reply(self, request: dict[str, Any], schema: Mapping[str, Any] | None, temperature: float) -> Reply:
        """Find the server's dialect, and outlast its passing faults."""
        dialect, faults = self._dialect, 0
        while True:
            try:
                reply = self._send({**request, **dialect.parameters(schema, temperature)})
            except _FailedError as failure:
                refused = failure.status in _BAD_REQUEST
                if refused and (cause := fault_of_the_text(failure.complaint)):
                    raise UnansweredError(cause) from None
                guess = refused and not self._has_answered
                if simpler := dialect.after_refusal(failure.complaint, guess=guess):
                    dialect = simpler
                    continue
                faults += 1
                last = refused or faults == ATTEMPTS
                if last or failure.status == 408:
                    self._check_server(dialect)
                if last:
                    raise UnansweredError(f"the request failed: {failure.cause}") from None
                time.sleep(faults / 2)
                continue
            if not reply.text and reply.finish_reason == "length" and dialect.with_room_to_think() != dialect:
                dialect = dialect.with_room_to_think()
                continue
            if reply.text:
                self._dialect, self._has_answered = dialect, True
            return reply

    def _check_server(self, dialect: Dialect) -> None:
        """Tell a broken server from a question that it chokes on, by asking something trivial."""
        try:
            self._send({"messages": [{"role": "user", "content": "Say OK."}], dialect.limit_name: 16})
        except _FailedError as failure:
            remedy = (
                "Raise --timeout, or lower --concurrency" if failure.status == 408 else "Check --base-url and --llm"
            )
            raise self._fatal(f"is down or unusable ({failure}). {remedy}") from None

    def _send(self, request: dict[str, Any]) -> Reply:
        """One request, repeated only while the server says to slow down."""
        for attempt in range(_RATE_LIMIT_ATTEMPTS):
            self._pacer.wait_turn()
            try:
                body = self._sdk.chat.completions.with_raw_response.create(model=self._llm, **request).content
            except openai.APIStatusError as error:
                self._pacer.hold(self._wait_after(error, attempt))
                continue
            except openai.APIConnectionError as error:
                # Checked by name, because the SDK has changed its HTTP library before.
                if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
                    cause = self._without_key(str(error.__cause__))
                    raise self._fatal(f"cannot be reached ({cause}). Start it, or check --base-url") from None
                if isinstance(error, openai.APITimeoutError):
                    raise _FailedError(f"no reply in {self._server.timeout:g} s", status=408) from None
                raise _FailedError("the connection broke") from None
            if reply := read_reply(body):
                return reply
            raise _FailedError("the reply is not a chat completion")
        raise self._fatal("keeps refusing for its rate limit. Rerun with --requests-per-minute")

    def _wait_after(self, error: openai.APIStatusError, attempt: int) -> float:
        """The seconds to hold back for, when waiting is the remedy."""
        status, complaint = error.status_code, self._without_key(" ".join(error.response.text.split()))
        if status == 403 and (cause := fault_of_the_text(complaint.lower())):
            raise UnansweredError(cause) from None
        # A refusal of the key often quotes a part of it, so the server's words are not shown.
        if status in (401, 403):
            raise self._fatal(
                f"refused the key (HTTP {status}). Set {DEFAULT_KEY_VARIABLE}, or name a variable with --api-key-env"
            ) from None
        if status == 402 or "insufficient_quota" in complaint:
            raise self._fatal("says that the account's credit is spent. Add some, and rerun") from None
        if status in (404, 405) or status < 400:
            raise self._fatal(
                f"has no such model or path (HTTP {status}: {complaint[:300]}). "
                "Check --llm, and --base-url, which usually ends in /v1"
            ) from None
        asked = asked_wait(error.response.headers)
        if status != 429 and (status != 503 or asked is None):
            raise _FailedError(f"HTTP {status}", complaint, status) from None
        if asked is not None and not asked <= _LONGEST_WAIT:
            raise self._fatal(f"asks for a wait of {asked:,.0f} s. Rerun after that") from None
        return float(min(2**attempt, 60)) if asked is None else asked

    def _without_key(self, text: str) -> str:
        return text.replace(self._server.api_key, "[key]") if self._server.api_key else text

    def _fatal(self, what: str) -> BotkitError:
        return self._pacer.stop(f"the server at {self._server.host} {what}")
