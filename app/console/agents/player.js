// Plays one episode of a control world, or shows any of its steps.

import { button, fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";

// At its true speed, an untrained pole falls too quickly to be seen.
const SHORTEST_SECONDS = 1.5;

/** `show({route, moves, ending})` takes an episode's observations, the words for each move, and those for its end. */
export function newPlayer({ name, newScene, stepsPerSecond }, ...actions) {
  const scene = newScene();
  scene.element.ariaLabel = name;
  const slider = h("input", { type: "range", min: 0, max: 0, value: 0, "aria-label": t("Step of the episode") });
  const [position, move, outcome] = [h("span.note"), h("span"), h("strong", { role: "status" })];
  const playButton = button(t("Play"), () => (playing ? stop() : play()));
  let [episode, playing] = [null, null];

  function showStep(step) {
    const last = episode.route.length - 1;
    scene.pose(episode.route[step]);
    slider.value = step;
    fill(position, t("Step {step} of {last}", { step, last }));
    fill(move, episode.moves[step]);
    fill(outcome, step === last && episode.ending);
    if (step === last) stop();
  }

  function stop() {
    playing = null;
    fill(playButton, t("Play"));
  }

  function play() {
    if (!episode) return;
    const first = slider.value === slider.max ? 0 : slider.valueAsNumber;
    const speed = Math.min(stepsPerSecond, episode.route.length / SHORTEST_SECONDS);
    const run = (playing = { started: performance.now() });
    const advance = () => {
      if (playing !== run || !element.isConnected) return;
      const steps = Math.floor(((performance.now() - run.started) * speed) / 1000);
      showStep(Math.min(first + steps, episode.route.length - 1));
      requestAnimationFrame(advance);
    };
    fill(playButton, t("Pause"));
    requestAnimationFrame(advance);
  }

  function show(next) {
    stop();
    episode = next;
    slider.max = episode.route.length - 1;
    showStep(0);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) play();
  }

  slider.addEventListener("input", () => {
    stop();
    showStep(slider.valueAsNumber);
  });
  const element = h(
    "div.stack.player",
    scene.element,
    h("div.caption", position, h("span", move, outcome)),
    h("div.actions", playButton, slider, actions),
  );
  return { element, show };
}
