import asyncio

from app.limits import Limits
from app.rl.bandit.requests import BanditAct, BanditReward, NewBandit
from app.services.sessions.service import SessionService


def test_replicas_share_a_budget_and_each_others_decisions(stores):
    request = NewBandit.model_validate({"environment": {"kind": "bandit", "actions": ["a", "b"], "budgets": {"a": 25}}})

    async def visit(acting, learning, session, number):
        decision = await acting.act(await acting.current(session), BanditAct(state={"x": number % 3}))
        reward = BanditReward(decision_id=decision["decision_id"], reward=int(decision["action"] == "a"))
        await learning.learn(await learning.current(session), reward)
        return decision["action"]

    async def main():
        services = [SessionService(store, Limits()) for store in stores]
        try:
            session, chosen = (await services[0].create(request))["id"], []
            for _ in range(5):
                chosen += await asyncio.gather(
                    *(visit(services[n % 2], services[1 - n % 2], session, n) for n in range(20))
                )
            assert chosen.count("a") == 25
            for service in services:
                report = await service.read(await service.current(session), lambda bandit: bandit.report())
                assert [(item["decisions"], item["mean_reward"]) for item in report] == [(25, 1), (75, 0)]
        finally:
            for service in services:
                await service.close()

    asyncio.run(main())
