// Plays an Animation (featsel_core/charts/animations.py). Frames are fetched in batches from
// pages/server/frames.py and cached here, so playback and seeking cost the server nothing. At most one
// request is in flight, and requests stop once the nearby frames are cached.

import { Controls } from "./controls.js";
import { createElement, loadPlotly, Plot } from "./plot.js";

const TICK_MS = 20;
const MAX_DRAWS_PER_SECOND = 12;
const RETRY_MS = 1000;
const TIMEOUT_MS = 30000;
const PREFETCH_COUNT = 120;
const MAX_CACHED_FRAMES = 600;

// Playback state by run id, so that returning to a page does not replay the run.
const playbackStates = new Map();

function truncateFigure(figure, number) {
  const data = figure.data.map((trace) => {
    if (trace.meta !== "grows") return trace;
    const count = trace.x.findLastIndex((x) => x <= number) + 1;
    return { ...trace, x: trace.x.slice(0, count), y: trace.y.slice(0, count), mode: count === 1 ? "markers" : trace.mode };
  });
  return { ...figure, data };
}

class Player {
  constructor(parent) {
    this.plots = new Map();
    this.controls = new Controls({
      toggle: () => this.toggle(),
      step: (by) => this.seek(this.playback.current + by),
      seek: (number) => this.seek(number),
      skip: () => this.seek(this.animation.length, { following: true }),
    });
    this.caption = createElement("div", { className: "fs-caption" });
    this.stage = createElement("div");
    this.container = createElement("div", { className: "fs-player" }, this.controls.bar, this.caption, this.stage);
    parent.append(this.container);
    this.timer = setInterval(() => this.tick(), TICK_MS);
    this.retryAt = this.receivedAt = this.movedAt = this.nextDrawAt = 0;
  }

  receive(animation) {
    const isNewRun = animation.run !== this.animation?.run;
    if (isNewRun || animation.view !== this.animation.view) this.frames = new Map();
    // The page's snapshot of a live animation can be older than the route's.
    else if (animation.length < this.animation.length) animation = { ...this.animation, url: animation.url };
    if (String(animation.rows) !== String(this.animation?.rows)) this.createPlots(animation);
    if (isNewRun) this.plots.forEach((plot) => plot.resetView(animation.run));
    if (!playbackStates.has(animation.run) && animation.paused) playbackStates.set(animation.run, { current: 1, playing: false, following: false });
    if (!playbackStates.has(animation.run)) {
      const fromStart = animation.autoplay && this.controls.speed.seconds > 0;
      playbackStates.set(animation.run, { current: fromStart ? 1 : animation.length, playing: true, following: !fromStart });
    }
    Object.assign(this, { animation, playback: playbackStates.get(animation.run), drawn: undefined, retryAt: 0 });
    for (const [number, frame] of Object.entries(animation.frames)) this.frames.set(Number(number), frame);
    if (isNewRun) this.movedAt = performance.now();
    this.receivedAt = performance.now();
    this.tick();
  }

  createPlots({ rows, config }) {
    this.plots.forEach((plot) => plot.remove());
    this.plots = new Map(rows.flat().map((name) => [name, new Plot(config)]));
    this.plots.forEach((plot, name) => (plot.container.dataset.name = name));
    const listContainers = (row) => row.map((name) => this.plots.get(name).container);
    this.stage.replaceChildren(...rows.map((row) => createElement("div", { className: "fs-row" }, ...listContainers(row))));
  }

  get last() {
    return this.animation.live || !this.animation.length ? this.animation.planned : this.animation.length;
  }

  get rate() {
    const { rate, seconds } = this.controls.speed;
    return Math.max(rate, this.last / seconds);
  }

  get stride() {
    return this.playback.playing ? Math.min(Math.ceil(this.rate / MAX_DRAWS_PER_SECOND), this.last) : 1;
  }

  get next() {
    const { current, following } = this.playback;
    return following ? this.animation.length : Math.min(current + this.stride, this.animation.length);
  }

  toggle() {
    if (!this.playback.playing && this.playback.current === this.last) this.playback.current = 1;
    Object.assign(this.playback, { playing: !this.playback.playing, following: false });
    this.movedAt = performance.now();
  }

  seek(number, { following = false } = {}) {
    const current = Math.max(1, Math.min(number, this.animation.length));
    Object.assign(this.playback, { current, following, playing: following });
    this.tick();
  }

  tick() {
    if (!this.container.isConnected) return clearInterval(this.timer);
    const now = performance.now();
    const { playback, next } = this;
    const interval = 1000 * Math.max(this.stride / this.rate, 1 / MAX_DRAWS_PER_SECOND);
    const isDue = now - this.movedAt >= interval && now >= this.nextDrawAt;
    if (playback.playing && isDue && next > playback.current && this.frames.has(next)) {
      playback.current = next;
      this.movedAt = Math.max(this.movedAt + interval, now - TICK_MS);
    }
    if (playback.current >= this.last && !this.animation.live) playback.playing = false;
    this.prefetch(now);
    this.controls.update({ step_name: this.animation.step_name, current: playback.current, last: this.last, playing: playback.playing && playback.current > 0 });
    if (this.drawn !== playback.current && this.frames.has(playback.current)) this.draw(playback.current);
  }

  draw(number) {
    const startTime = performance.now();
    const frame = this.frames.get(number);
    this.caption.textContent = frame.caption;
    for (const [name, plot] of this.plots) {
      plot.draw(frame.panels[name] ?? truncateFigure(this.animation.backdrop[name], number));
    }
    this.drawn = this.container.dataset.frame = number;
    // On a slow machine, continuous drawing would block input events.
    const endTime = performance.now();
    this.nextDrawAt = Math.max(this.nextDrawAt, endTime + (endTime - startTime) / 2);
  }

  prefetch(now) {
    if (this.isFetching || now < this.retryAt) return;
    const missing = this.listMissingFrames();
    const isLiveEdgeDue = this.animation.live && now - this.receivedAt >= this.animation.poll_ms;
    // While a run is live, missing frames wait for the next poll, unless the current frame is missing.
    if (this.animation.live ? !isLiveEdgeDue && this.frames.has(this.playback.current) : !missing.length) return;
    this.requestFrames(missing);
    if (this.frames.size > MAX_CACHED_FRAMES) {
      const isFar = (number) => Math.abs(number - this.playback.current) > PREFETCH_COUNT * this.stride;
      [...this.frames.keys()].filter(isFar).forEach((number) => this.frames.delete(number));
    }
  }

  // Each rerun issues a new URL and invalidates the old one, whose response is then ignored.
  async requestFrames(frameNumbers) {
    const { url, headers } = this.animation;
    this.isFetching = true;
    const payload = await fetch(`${url}?numbers=[${frameNumbers}]`, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) })
      .then((response) => response.ok && response.json())
      .catch(() => undefined);
    this.isFetching = false;
    if (url !== this.animation.url) return;
    if (payload) this.receive({ ...this.animation, ...payload });
    else this.retryAt = performance.now() + RETRY_MS;
  }

  // Uncached frame numbers: upcoming frames first, then earlier ones.
  listMissingFrames() {
    const { current, playing } = this.playback;
    const span = Array.from({ length: PREFETCH_COUNT }, (_, index) => index + 1);
    const behind = playing ? [] : span.map((step) => current - step);
    const frameNumbers = [current, this.next, ...span.map((step) => current + step * this.stride), ...behind];
    return [...new Set(frameNumbers)].filter((n) => n >= 1 && n <= this.animation.length && !this.frames.has(n));
  }
}

export default async function ({ data, parentElement }) {
  await loadPlotly(data.plotly);
  const player = (parentElement.player ??= new Player(parentElement));
  player.receive(data);
}
