"""Headlines fall into topics with no options, in English as in Chinese."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

english = [
    "Late goal gives the team the league title",
    "Coach praises his team after the cup match",
    "A single goal decides the league match",
    "Team and coach part after a poor league season",
    "Central bank raises the interest rate",
    "Stocks fall as the bank warns of inflation",
    "Inflation keeps the interest rate high",
    "Bank stocks rise after the rate decision",
]
chinese = [
    "主队凭借进球赢得联赛冠军",
    "教练称赞球员在联赛中的表现",
    "年轻球员的进球帮助主队夺得冠军",
    "联赛结束后主队更换教练",
    "央行宣布下调贷款利率",
    "利率下调带动股市上涨",
    "央行警告通胀导致股市下跌",
    "通胀回落后贷款利率保持不变",
]

for headlines, new in ((english, "Will the bank cut its rate?"), (chinese, "央行会不会调整利率")):
    table = {"columns": ["headline"], "rows": [[each] for each in headlines], "types": {"headline": "text"}}
    model = api.post("/v1/clusterers", json={"dataset": table}).json()
    profiles = model["summary"]["profiles"]
    for profile in profiles:
        print(f"{profile['size']} headlines: {', '.join(profile['terms'])}")
    (cluster,) = api.post(f"/v1/clusterers/{model['id']}/predict", json={"rows": [[new]]}).json()["predictions"]
    print(f"{new} → {profiles[cluster]['terms'][0]}")
