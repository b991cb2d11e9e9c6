"""Headlines fall into topics with no options, in English as in Chinese."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

for language, new in (("en", "Will the bank cut its rate?"), ("zh", "央行会不会调整利率")):
    table = api.get(f"/console/examples/tables/headlines-{language}.json").json()
    model = api.post("/v1/clusterers", json={"dataset": table}).json()
    profiles = model["summary"]["profiles"]
    for profile in profiles:
        print(f"{profile['size']} headlines: {', '.join(profile['terms'])}")
    (cluster,) = api.post(f"/v1/clusterers/{model['id']}/predict", json={"rows": [[new]]}).json()["predictions"]
    print(f"{new} → {profiles[cluster]['terms'][0]}")
