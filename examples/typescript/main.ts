// With the service running: npm install && npm run check && node dist/main.js

import { connect } from "./client.js";

declare const process: { env: Record<string, string | undefined> };

const learnd = connect(process.env.LEARND_URL ?? "http://127.0.0.1:8000", process.env.LEARND_API_KEY);
const flower = { sepal_length: 5.1, sepal_width: 3.5, petal_length: 1.4, petal_width: 0.2 };

const model = await learnd.train({ dataset: "iris", target: "species", algorithm: "knn", params: { n_neighbors: 3 } });
console.log(await learnd.predict(model.id, [flower]));
