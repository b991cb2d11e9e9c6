"""Reinforcement-learning sessions."""

import asyncio
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response
from pydantic import AfterValidator, BaseModel

from app.api.http.bodies import Model, json_or_file, parse_json, parsed_body, raw_body, run_parser, validated
from app.api.http.paging import ListQuery, Page, Paging, PagingDep
from app.api.http.replies import Json
from app.api.http.routing import ServicesDep, new_router, refuse_unknown_parameters
from app.api.http.state import state_of
from app.api.predicting.fast_path import add_direct_route
from app.api.routes import descriptions
from app.api.routes.rl import bandit_replies, replies
from app.limits import Limits
from app.rl import kinds
from app.rl.bandit.logs import Log
from app.rl.bandit.requests import BanditAct, BanditBatch, BanditChange, BanditLog, BanditReward, NewBandit
from app.rl.requests import (
    ActRequest,
    EvaluateRequest,
    LearnRequest,
    NewSession,
    ResetRequest,
    SessionChange,
    StepRequest,
    TableEdit,
    TrainRequest,
)
from app.schema import Input
from app.services import Services
from app.services.sessions.logs import read_log
from app.services.sessions.turns import SessionEntry

router = new_router("/v1/rl", "reinforcement learning")
_Session = replies.Session | bandit_replies.BanditSession
_Reference = Annotated[str, Path(description="An id or a name.")]


class SessionQuery(ListQuery):
    kind: Annotated[str, AfterValidator(kinds.checked_name)] | None = None
    """Keeps the sessions whose environment is of this kind."""


async def _entry(session: _Reference, services: ServicesDep) -> SessionEntry:
    return await services.sessions.current(session)


EntryDep = Annotated[SessionEntry, Depends(_entry)]


async def _large_body(request: Request, model: type[Model]) -> Model:
    """Parses a body that may list a million items, which FastAPI would validate on the event loop."""
    body: Model = await parsed_body(request, await raw_body(request) or b"{}", model)
    return body


async def _body(request: Request, call: str, entry: SessionEntry | None = None) -> Any:
    """Parses a body whose class depends on the kind of session. That of a new session names its own kind."""
    parser = partial(_parsed, call, kinds.is_bandit(entry.record) if entry else None)
    return await run_parser(request, parser, await raw_body(request) or b"{}")


def _parsed(call: str, for_bandit: bool | None, data: bytes, limits: Limits) -> Input:
    given = parse_json(data, limits)
    given = {} if given is None else given
    return validated(
        kinds.request_class(call, kinds.is_bandit(given) if for_bandit is None else for_bandit, given), given
    )


def _documented(*models: type[BaseModel], required: bool = True) -> dict[str, Any]:
    schemas = [json_or_file(model)["requestBody"]["content"]["application/json"]["schema"] for model in models]
    schema = {"anyOf": schemas} if len(schemas) > 1 else schemas[0]
    return {"requestBody": {"required": required, "content": {"application/json": {"schema": schema}}}}


async def _log(services: Services, request: BanditLog) -> Log:
    return await asyncio.to_thread(read_log, services.datasets, request)


def _slice(paging: Paging) -> slice:
    return slice(paging.offset, paging.offset + paging.size)


@router.get("/environments", response_model=Page[replies.EnvironmentKind])
def list_environments(paging: PagingDep) -> Response:
    """Lists the kinds of world, each with the JSON Schema of its `environment`."""
    return paging.reply(descriptions.environments())


@router.post("/sessions", status_code=201, response_model=_Session, openapi_extra=_documented(NewSession, NewBandit))
async def create_session(request: Request, services: ServicesDep) -> Response:
    """Creates a session: an agent in a world. Only `environment` is required."""
    session = await services.sessions.create(await _body(request, "create"))
    return Json(session, 201, {"location": f"{request.url.path}/{session['id']}"})


@router.get("/sessions", response_model=Page[_Session])
async def list_sessions(query: Annotated[SessionQuery, Query()], services: ServicesDep) -> Response:
    """Lists the sessions, newest first, each as it was last saved."""
    sessions = map(services.sessions.describe, await services.sessions.entries())
    return query.found(each for each in sessions if query.kind in (None, each["environment"]["kind"]))


@router.get("/sessions/{session}", response_model=_Session)
async def get_session(entry: EntryDep, services: ServicesDep) -> Response:
    """Returns the session's settings and progress."""
    return Json(await services.sessions.describe_now(entry))


@router.patch("/sessions/{session}", response_model=_Session, openapi_extra=_documented(SessionChange, BanditChange))
async def update_session(entry: EntryDep, request: Request, services: ServicesDep) -> Response:
    """Changes the name, the agent's settings, or a bandit's actions and budgets. What was learned is kept."""
    return Json(await services.sessions.update(entry, await _body(request, "update", entry)))


@router.delete("/sessions/{session}", status_code=204)
async def delete_session(entry: EntryDep, services: ServicesDep) -> None:
    """Stops the session's trainings and deletes it."""
    await services.sessions.delete(entry)


@router.get("/sessions/{session}/environment", response_model=dict[str, Any])
async def get_session_environment(entry: EntryDep, services: ServicesDep) -> Response:
    """Returns the session's `environment` in full, however large."""
    return Json(await services.sessions.read(entry, lambda session: session.environment))


@router.post("/sessions/{session}/step", response_model=replies.Steps)
async def step_session(entry: EntryDep, services: ServicesDep, body: StepRequest | None = None) -> Response:
    """Takes one step or `count` of them, and shows the arithmetic of each update."""
    return Json(await services.sessions.step(entry, body or StepRequest()))


@router.post("/sessions/{session}/train", response_model=replies.Trained)
async def train_session(entry: EntryDep, services: ServicesDep, body: TrainRequest | None = None) -> Response:
    """Trains for whole episodes. Other calls on the session are answered meanwhile."""
    return Json(await asyncio.shield(services.sessions.start_training(entry, body or TrainRequest()).reply))


@router.post("/sessions/{session}/stop", response_model=_Session)
async def stop_session(entry: EntryDep, services: ServicesDep) -> Response:
    """Ends any `train` of the session, which keeps what it learned and answers with `stopped: "request"`."""
    return Json(await services.sessions.stop(entry))


@router.post("/sessions/{session}/reset", response_model=_Session)
async def reset_session(entry: EntryDep, services: ServicesDep, body: ResetRequest | None = None) -> Response:
    """Begins a new episode or, with `forget`, returns to the session as it was created."""
    return Json(await services.sessions.reset(entry, body or ResetRequest()))


@router.get("/sessions/{session}/q-table", response_model=replies.QTable)
async def get_q_table(entry: EntryDep, services: ServicesDep) -> Response:
    """Returns the value and the visit count of every state and action."""
    return Json(await services.sessions.read(entry, lambda session: session.q_table()))


@router.patch("/sessions/{session}/q-table", response_model=replies.QTable, openapi_extra=_documented(TableEdit))
async def edit_q_table(entry: EntryDep, request: Request, services: ServicesDep) -> Response:
    """Sets Q values. If one is refused, none is set. Visit counts do not change."""
    return Json(await services.sessions.edit(entry, await _large_body(request, TableEdit)))


@router.get("/sessions/{session}/policy", response_model=Page[replies.PolicyItem])
async def get_policy(entry: EntryDep, paging: PagingDep, services: ServicesDep) -> Response:
    """Lists each state's best action and action probabilities, in the order of the Q table."""
    return Json(await services.sessions.read(entry, lambda session: session.policy(_slice(paging))))


@router.post(
    "/sessions/{session}/evaluate",
    response_model=replies.PolicyEvaluation | bandit_replies.LogEvaluation,
    openapi_extra=_documented(EvaluateRequest, BanditLog, required=False),
)
async def evaluate_session(entry: EntryDep, request: Request, services: ServicesDep) -> Response:
    """Runs the greedy policy, or scores a bandit's on a log. It changes nothing."""
    body = await _body(request, "evaluate", entry)
    return Json(
        await services.sessions.evaluate(entry, await _log(services, body) if isinstance(body, BanditLog) else body)
    )


@router.get("/sessions/{session}/report", response_model=Page[bandit_replies.ActionReport])
async def get_report(entry: EntryDep, paging: PagingDep, services: ServicesDep) -> Response:
    """Lists a bandit's actions with their decisions, rewards and budgets. Retired ones come last."""
    return paging.reply(await services.sessions.read(entry, lambda session: session.report()))


@router.get("/sessions/{session}/optimal", response_model=replies.Optimum)
async def get_optimum(entry: EntryDep, services: ServicesDep) -> Response:
    """Returns the optimal Q table, computed exactly from the world's transition table."""
    return Json(await services.sessions.optimum(entry))


@router.get("/sessions/{session}/history", response_model=replies.History)
async def get_history(entry: EntryDep, paging: PagingDep, services: ServicesDep) -> Response:
    """Lists finished episodes, oldest first. A long run is thinned evenly to at most 2,000."""
    return Json(await services.sessions.read(entry, lambda session: session.history(_slice(paging))))


async def act_in_session(session: _Reference, request: Request) -> Response:
    """Chooses an action for a state of the client's world. Its reward can come later, by `decision_id`."""
    if request.scope["query_string"]:
        refuse_unknown_parameters(request.query_params, [])
    sessions = state_of(request.scope)["services"].sessions
    entry = await sessions.current(session)
    return Json(await sessions.act(entry, await _body(request, "act", entry)))


add_direct_route(
    router,
    "/sessions/{session}/act",
    act_in_session,
    response_model=replies.Decision | replies.Decisions,
    openapi_extra=_documented(ActRequest, BanditAct),
)


@router.post(
    "/sessions/{session}/learn",
    response_model=replies.Steps | bandit_replies.Rewards | bandit_replies.LearnedLog,
    openapi_extra=_documented(LearnRequest, BanditReward, BanditBatch, BanditLog),
)
async def learn_in_session(entry: EntryDep, request: Request, services: ServicesDep) -> Response:
    """Learns from steps that the client took, by the same rule as `step`. A bandit learns from rewards or a log."""
    body = await _body(request, "learn", entry)
    if isinstance(body, BanditLog):
        return Json(await services.sessions.learn_log(entry, await _log(services, body)))
    return Json(await services.sessions.learn(entry, body))
