"""Sessions and Hypothesis strategies that the RL tests share."""

from hypothesis import strategies as st

from app.limits import Limits
from app.rl import views
from app.rl.factory import create_session
from app.rl.requests import ActRequest, LearnRequest, NewSession, StepRequest, TrainRequest
from app.rl.stored import StoredSession
from app.rl.training import Training

LINE = {"kind": "line"}
MAZE = {"kind": "grid", "map": ["S.#.", ".H..", "...G"], "slip": 0.2}
EXTERNAL = {"kind": "external", "actions": ["a", "b"]}


def new_session(environment, limits=None, **fields):
    return create_session(NewSession.model_validate({"environment": environment, **fields}), limits or Limits())


def session_at(api, environment, **fields):
    """The path of a new session on a server."""
    return f"/v1/rl/sessions/{api.post('/v1/rl/sessions', {'environment': environment, **fields})['id']}"


def step(session, **request):
    return session.step(StepRequest(**request))["transitions"]


def learn(session, **request):
    return session.learn(LearnRequest.model_validate(request))["transitions"]


def train(session, **request):
    training = Training(TrainRequest(**request), session.limits)
    training.begin(session)
    while not training.stopped:
        training.take_turn(session, has_waiters=lambda: False, seconds=0.05)
    return training.reply() | {"warnings": training.warnings}


def greedy(session, state, **request):
    return session.act(ActRequest(state=state, explore=False, **request))[0]


def reloaded(session):
    return StoredSession.load(StoredSession(session).snapshot(), [], session.limits).session


def control(name):
    return {"kind": "gymnasium", "id": name}


def everything(session):
    """All that a client can see of a session, as text: NaN then equals NaN."""
    table = views.q_table(session)
    shown = (table["states"], table["values"].tolist(), table["visits"].tolist(), views.history(session, slice(None)))
    return repr((session.describe(), *shown))


def open_grid(side):
    return {"kind": "grid", "map": ["S".ljust(side, "."), *["." * side] * (side - 2), "G".rjust(side, ".")]}


def mdp(*moves):
    """Each move is (state, action, next_state, probability, reward, terminated), and the first state is the start."""
    fields = ("state", "action", "next_state", "probability", "reward", "terminated")
    transitions = [dict(zip(fields, move, strict=False)) for move in moves]
    return {"kind": "mdp", "start": moves[0][0], "transitions": transitions}


@st.composite
def mdps(draw):
    """Small, with chance, loops that never end, and states that offer only some actions."""
    states = [f"s{number}" for number in range(draw(st.integers(1, 4)))]
    moves = []
    for state in states:
        for action in sorted(draw(st.sets(st.sampled_from("abc"), min_size=1))):
            for chance in draw(st.sampled_from([[1.0], [1.0], [0.5, 0.5], [0.25, 0.25, 0.5]])):
                reward = draw(st.sampled_from([0, 0, 0, -1, -1, -3, 1, 2]))
                moves.append(
                    (state, action, draw(st.sampled_from(states)), chance, reward, draw(st.integers(0, 3)) == 3)
                )
    return mdp(*moves)


def agents(algorithms=("q_learning", "expected_sarsa", "dyna_q"), initial=(0, 2.5, "random")):
    schedules = [
        {"schedule": "exponential", "start": 0.9, "end": 0.1, "decay": 0.8},
        {"schedule": "linear", "start": 1, "end": 0, "episodes": 6},
    ]
    return st.fixed_dictionaries(
        {
            "algorithm": st.sampled_from(algorithms),
            "alpha": st.sampled_from(["visits", 0.3, 1]),
            "gamma": st.sampled_from([0.9, 1, 0]),
            "epsilon": st.sampled_from([0.3, 0, 1, *schedules]),
            "initial_q": st.sampled_from(initial),
        }
    )
