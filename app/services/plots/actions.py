"""What pictures call the actions of a session."""

from app.messages import tr
from app.rl.session import Session

_BUILT_IN = {
    str(name): name
    for name in (
        *(tr("up"), tr("down"), tr("left"), tr("right")),
        *(tr("north"), tr("south"), tr("east"), tr("west"), tr("pickup"), tr("dropoff")),
        *(tr("negative"), tr("none"), tr("positive")),
    )
}


def action_names(session: Session) -> list[str]:
    """Returns translatable names for a built-in world's actions. Those that a user named stay as they are."""
    names = list(map(str, session.world.actions))
    return (
        names if session.environment["kind"] in ("mdp", "external") else [_BUILT_IN.get(each, each) for each in names]
    )
