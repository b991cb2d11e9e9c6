from types import SimpleNamespace

import pytest

from app.rl.bandit import session


@pytest.fixture
def clock(monkeypatch):
    """The bandits' time, which stands still until a test sets `now`."""
    clock = SimpleNamespace(now=1e9, time=lambda: clock.now)
    monkeypatch.setattr(session, "time", clock)
    return clock
