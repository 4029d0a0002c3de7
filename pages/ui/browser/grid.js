// Restores a remounted grid's scroll position, so that the edited row stays in view.

const scrollStates = new Map();

export default function ({ data }) {
  const findScroller = () => document.querySelector(`.st-key-${data.name} .dvn-scroller`);
  const deadline = performance.now() + 5000;
  (function restoreScroll() {
    const scroller = findScroller();
    const state = scrollStates.get(data.name) ?? { top: 0 };
    const isReady = scroller?.scrollHeight >= state.top + scroller?.clientHeight && scroller.clientHeight;
    if (isReady && scroller !== state.scroller) {
      scroller.scrollTop = state.top;
      scrollStates.set(data.name, Object.assign(state, { scroller }));
      scroller.addEventListener("scroll", () => (state.top = scroller.scrollTop));
    } else if (performance.now() < deadline) setTimeout(restoreScroll, 50);
  })();
}
