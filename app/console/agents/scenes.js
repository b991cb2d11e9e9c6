// Gymnasium's control worlds, drawn in their own units. In an SVG, y grows downwards.

import { t } from "../lib/language.js";

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function shape(selector, attributes, ...children) {
  const [tag, look = ""] = selector.split(".");
  const element = set(document.createElementNS("http://www.w3.org/2000/svg", tag), { class: look, ...attributes });
  element.append(...children);
  return element;
}

const scene = (viewBox, ...children) => shape("svg.scene", { viewBox, role: "img" }, ...children);
const degrees = (radians) => (radians * 180) / Math.PI;

function cartPole() {
  const pole = shape("rect.arm", { x: -0.05, y: -1.5, width: 0.1, height: 1.55, rx: 0.05 });
  const body = shape("rect.body", { x: -0.35, y: -0.08, width: 0.7, height: 0.33, rx: 0.05 });
  const cart = shape("g", {}, body, pole, shape("circle.joint", { r: 0.04 }));
  return {
    element: scene("-2.8 -2.3 5.6 3.3", shape("path.ground", { d: "M-2.4 0.05v0.22H2.4v-0.22" }), cart),
    pose([position, , angle]) {
      set(cart, { transform: `translate(${position})` });
      set(pole, { transform: `rotate(${degrees(angle)})` });
    },
  };
}

function mountainCar() {
  const height = (position) => -0.33 * Math.sin(3 * position);
  const slope = Array.from({ length: 91 }, (_, index) => -1.2 + index / 50).map((x) => `${x} ${height(x)}`);
  const wheels = [-0.04, 0.04].map((cx) => shape("circle.joint", { cx, cy: -0.018, r: 0.018 }));
  const car = shape(
    "g",
    {},
    shape("rect.body", { x: -0.07, y: -0.08, width: 0.14, height: 0.06, rx: 0.015 }),
    ...wheels,
  );
  const flag = shape("path.flag", { d: `M0.5 ${height(0.5)}v-0.2l0.1 0.04l-0.1 0.04` });
  return {
    element: scene("-1.3 -0.68 2 1.18", shape("path.ground", { d: `M-1.2 -0.35L${slope.join("L")}` }), flag, car),
    pose([position]) {
      const tilt = degrees(Math.atan(-0.99 * Math.cos(3 * position)));
      set(car, { transform: `translate(${position} ${height(position)}) rotate(${tilt})` });
    },
  };
}

function acrobot() {
  const link = (look) => [
    shape(`rect.${look}`, { x: -0.09, y: -0.09, width: 0.18, height: 1.18, rx: 0.09 }),
    shape("circle.joint", { r: 0.06 }),
  ];
  const lower = shape("g", {}, ...link("arm"));
  const upper = shape("g", {}, ...link("body"), lower);
  return {
    element: scene("-3.8 -2.24 7.6 4.48", shape("path.flag", { d: "M-2.5 -1H2.5" }), upper),
    pose([firstCosine, firstSine, secondCosine, secondSine]) {
      set(upper, { transform: `rotate(${-degrees(Math.atan2(firstSine, firstCosine))})` });
      set(lower, { transform: `translate(0 1) rotate(${-degrees(Math.atan2(secondSine, secondCosine))})` });
    },
  };
}

/** By Gymnasium's id. `solvedAt` is its threshold, and `moves` name the actions in their order. */
export const controlWorlds = () => ({
  "CartPole-v1": {
    name: t("CartPole"),
    task: t("Push the cart left or right to keep the pole up. Each step earns 1."),
    moves: [t("← pushing left"), t("→ pushing right")],
    ending: ({ truncated }) =>
      truncated ? t("The pole stayed up to the end.") : t("The pole tipped too far, or the cart left the track."),
    solvedAt: 475,
    stepsPerSecond: 50,
    newScene: cartPole,
  },
  "MountainCar-v0": {
    name: t("MountainCar"),
    task: t("Rock a weak car to and fro until it reaches the flag. Each step costs 1."),
    moves: [t("← pushing left"), t("coasting"), t("→ pushing right")],
    ending: ({ truncated }) => (truncated ? t("The episode ran out of steps.") : t("The car reached the flag.")),
    solvedAt: -110,
    stepsPerSecond: 30,
    newScene: mountainCar,
  },
  "Acrobot-v1": {
    name: t("Acrobot"),
    task: t("Turn the middle joint to swing the tip above the line. Each step costs 1."),
    moves: [t("↻ clockwise"), t("coasting"), t("↺ anticlockwise")],
    ending: ({ truncated }) => (truncated ? t("The episode ran out of steps.") : t("The tip rose above the line.")),
    solvedAt: -100,
    stepsPerSecond: 12,
    newScene: acrobot,
  },
});
