"""A session's WebSocket. docs/reinforcement-learning.md describes its messages."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status

from app.api.http.bodies import parse_json, run_parser, validated
from app.api.http.problems import Problem, problem_of
from app.api.http.replies import to_json
from app.api.http.routing import ServicesDep
from app.api.http.state import limits_of, state_of
from app.errors import InvalidInput, LearndError, Unauthorized, shown, suggestion
from app.limits import Limits
from app.messages import tr
from app.rl import kinds
from app.rl.bandit.requests import BanditAct, BanditBatch, BanditLog, BanditReward
from app.rl.fields import Reply
from app.rl.requests import ActRequest, LearnRequest, StepRequest, TrainRequest
from app.schema import Input
from app.services.sessions.service import Run, SessionService
from app.services.sessions.turns import SessionEntry

router = APIRouter()

_AUTH_SECONDS = 10
_MOST_AUTH_BYTES = 4_096
_PROGRESS_SECONDS = 0.1


class _Stop(Input):
    pass


class _Auth(Input):
    key: str | None = None


_REQUESTS: dict[str, type[Input]] = {
    "step": StepRequest,
    "train": TrainRequest,
    "act": ActRequest,
    "learn": LearnRequest,
    "stop": _Stop,
    "auth": _Auth,
}


@router.websocket("/v1/rl/sessions/{session}/live")
async def live_session(socket: WebSocket, session: str, services: ServicesDep) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            if key_is_valid := state_of(socket.scope).get("key_is_valid"):
                await _authenticate(socket, key_is_valid)
            entry = await services.sessions.current(session)
        except LearndError as error:
            # Sent after the handshake, because a browser does not tell a script why a handshake was refused.
            await _send(socket, {"error": _problem(error)})
            with suppress(RuntimeError):
                await socket.close(status.WS_1008_POLICY_VIOLATION, error.code)
        else:
            await _Connection(socket, services.sessions, entry).serve()


class _Connection:
    """One client's connection. Messages are answered in order, but `train` runs beside those that follow it."""

    def __init__(self, socket: WebSocket, sessions: SessionService, entry: SessionEntry) -> None:
        self._socket, self._sessions, self._entry = socket, sessions, entry
        self._reporters: dict[asyncio.Task[None], Run] = {}

    async def serve(self) -> None:
        try:
            while True:
                await self._answer(await _receive(self._socket))
        finally:
            for run in self._reporters.values():
                run.training.stop()

    async def _answer(self, data: bytes) -> None:
        echo: Reply = {}
        try:
            request, echo = await run_parser(
                self._socket, partial(_read_with_echo, kinds.is_bandit(self._entry.record)), data
            )
            if isinstance(request, LearndError):
                raise request
            reply = await self._perform(request, echo)
        except LearndError as error:
            reply = {"error": _problem(error)}
        if reply is not None:
            await _send(self._socket, echo | reply)

    async def _perform(self, request: Input, echo: Reply) -> Reply | None:
        sessions, entry = self._sessions, self._sessions.get(self._entry.id)
        match request:
            case StepRequest():
                return await sessions.step(entry, request)
            case ActRequest() | BanditAct():
                return await sessions.act(entry, request)
            case LearnRequest() | BanditReward() | BanditBatch():
                return await sessions.learn(entry, request)
            case BanditLog():
                raise InvalidInput(tr("A log is learned over HTTP: POST it to the session's /learn."))
            case TrainRequest():
                run = sessions.start_training(entry, request)
                reporter = asyncio.create_task(self._report(run, echo))
                self._reporters[reporter] = run
                reporter.add_done_callback(self._reporters.pop)
            case _Stop():
                session = await sessions.stop(entry)
                # The trainings' own replies come first.
                await asyncio.gather(*self._reporters)
                return {"session": session}
        return None

    async def _report(self, run: Run, echo: Reply) -> None:
        while not run.reply.done():
            await _send(self._socket, echo | {"progress": run.training.progress()})
            await asyncio.wait([run.reply], timeout=_PROGRESS_SECONDS)
        try:
            reply = run.reply.result()
        except LearndError as error:
            reply = {"error": _problem(error)}
        await _send(self._socket, echo | reply)


def _read_with_echo(for_bandit: bool, data: bytes, limits: Limits) -> tuple[Input | LearndError, Reply]:
    echo: Reply = {}
    try:
        return _read(data, limits, echo, for_bandit), echo
    except LearndError as error:
        return error, echo


def _read(data: bytes, limits: Limits, echo: Reply, for_bandit: bool = False) -> Input:
    """Parses a message. Its `id` is copied to `echo` first, so that a refusal can carry it too."""
    message = parse_json(data, limits)
    if not isinstance(message, dict):
        raise InvalidInput(tr('A message is a JSON object with an `op`, such as {{"op": "step"}}.'))
    if "id" in message:
        if isinstance(message["id"], dict | list):
            raise InvalidInput(tr("An `id` is a string or a number."), pointer="/id")
        echo["id"] = message.pop("id")
    op = message.pop("op", None)
    if not isinstance(op, str) or op not in _REQUESTS:
        raise InvalidInput(
            tr("Unknown op {op}. {suggestion}", op=shown(op), suggestion=suggestion(str(op), _REQUESTS)), pointer="/op"
        )
    return validated(kinds.request_class(op, for_bandit, message) if op in ("act", "learn") else _REQUESTS[op], message)


async def _authenticate(socket: WebSocket, key_is_valid: Callable[[str], bool]) -> None:
    with suppress(TimeoutError, LearndError):
        data = await asyncio.wait_for(_receive(socket), _AUTH_SECONDS)
        request = _read(data, limits_of(socket), {}) if len(data) <= _MOST_AUTH_BYTES else None
        if isinstance(request, _Auth) and request.key and key_is_valid(request.key):
            return
    raise Unauthorized(tr('The first message must be {{"op": "auth", "key": KEY}}, with the key of the service.'))


def _problem(error: LearndError) -> Problem:
    return problem_of(error).problem


async def _receive(socket: WebSocket) -> bytes:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message["code"])
    return message.get("bytes") or (message.get("text") or "").encode()


async def _send(socket: WebSocket, message: Reply) -> None:
    # The client may leave at any moment, which `_receive` then reports.
    with suppress(WebSocketDisconnect, RuntimeError):
        await socket.send_text(to_json(message).decode())
