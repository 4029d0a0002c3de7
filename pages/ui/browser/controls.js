// The player's control bar. It uses native elements, so that it works by keyboard and by touch.

import { createElement } from "./plot.js";

// `rate` is in frames per second. A long run plays faster, to finish within `seconds`.
export const SPEEDS = {
  slow: { label: "Slow", rate: 1, seconds: Infinity },
  normal: { label: "Normal", rate: 10, seconds: 15 },
  fast: { label: "Fast", rate: 30, seconds: 4 },
  skip: { label: "No playback", rate: Infinity, seconds: 0 },
};
const ICONS = {
  play: "M8 5v14l11-7z",
  pause: "M6 5h4v14H6zm8 0h4v14h-4z",
  back: "M15.4 7.4 14 6l-6 6 6 6 1.4-1.4-4.6-4.6z",
  forward: "M8.6 7.4 10 6l6 6-6 6-1.4-1.4 4.6-4.6z",
  end: "M6 18l8.5-6L6 6zM16 6h2v12h-2z",
};

function setIcon(button, icon, label) {
  if (button.title === label) return;
  button.title = button.ariaLabel = label;
  button.innerHTML = `<svg viewBox="0 0 24 24" aria-hidden="true"><path d="${ICONS[icon]}"/></svg>`;
}

function createIconButton(icon, label, onclick) {
  const button = createElement("button", { type: "button", onclick });
  setIcon(button, icon, label);
  return button;
}

export class Controls {
  constructor({ toggle, step, seek, skip }) {
    this.play = createIconButton("play", "Play", toggle);
    this.play.className = "fs-play";
    this.slider = createElement("input", { type: "range", min: 1, oninput: () => seek(this.slider.valueAsNumber) });
    this.position = createElement("span", { className: "fs-position" });
    const options = Object.entries(SPEEDS).map(([value, { label }]) => createElement("option", { value }, label));
    this.menu = createElement("select", { ariaLabel: "Speed", title: "Speed. It never changes a result." }, ...options);
    const defaultSpeed = matchMedia("(prefers-reduced-motion: reduce)").matches ? "skip" : "normal";
    this.menu.value = localStorage.featselSpeed in SPEEDS ? localStorage.featselSpeed : defaultSpeed;
    this.menu.onchange = () => (localStorage.featselSpeed = this.menu.value);
    this.bar = createElement(
      "div",
      { className: "fs-controls" },
      this.play,
      createIconButton("back", "Step back", () => step(-1)),
      createIconButton("forward", "Step forward", () => step(1)),
      createIconButton("end", "Skip to the end", skip),
      this.slider,
      this.position,
      this.menu,
    );
  }

  get speed() {
    return SPEEDS[this.menu.value];
  }

  update({ step_name, current, last, playing }) {
    setIcon(this.play, ...(playing ? ["pause", "Pause"] : ["play", "Play"]));
    this.bar.querySelectorAll("button, input").forEach((control) => control.toggleAttribute("disabled", !current));
    Object.assign(this.slider, { max: last, value: current, ariaLabel: step_name });
    this.slider.style.setProperty("--played", `${(100 * Math.max(0, current - 1)) / Math.max(1, last - 1)}%`);
    const position = `${step_name} ${current.toLocaleString("en")} of ${last.toLocaleString("en")}`;
    if (this.position.textContent !== position) this.position.textContent = position;
  }
}
