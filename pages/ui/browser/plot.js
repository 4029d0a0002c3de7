// A Plotly figure that is mounted once and updated in place, which preserves zoom and hover state.

let plotlyLoaded;

export function loadPlotly(url) {
  plotlyLoaded ??= new Promise((resolve, reject) => {
    const handleError = () => {
      plotlyLoaded = undefined;
      reject(new Error("The chart library did not load. Reload the page."));
    };
    document.head.append(createElement("script", { src: url, onload: resolve, onerror: handleError }));
  });
  return plotlyLoaded;
}

export function createElement(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const Y_AXIS_WIDTH = 120;
const MIN_SLANTED_SPACING = 16;
const MIN_FONT_SIZE = 7;

// Slanted labels overlap on a narrow chart. Make them vertical and smaller, or else leave them to the hover.
function fitTickLabels(axis, chartWidth) {
  const spacing = (chartWidth - Y_AXIS_WIDTH) / axis.ticktext.length;
  if (spacing >= MIN_SLANTED_SPACING) return;
  axis.tickangle = -90;
  axis.tickfont = { ...axis.tickfont, size: Math.min(11, Math.max(spacing, MIN_FONT_SIZE)) };
  if (spacing < MIN_FONT_SIZE) axis.showticklabels = false;
}

export class Plot {
  constructor(config, onClick) {
    this.config = config;
    this.onClick = onClick;
    this.zoom = {};
    this.title = createElement("div", { className: "fs-plot-title" });
    this.subtitle = createElement("div", { className: "fs-plot-subtitle" });
    this.graph = createElement("div", { role: "figure" });
    this.container = createElement("div", { className: "fs-plot" }, this.title, this.subtitle, this.graph);
    // This also fires when the container is detached. Streamlit's cleanup callback is unreliable: it
    // also runs when one update supersedes another.
    this.resizeObserver = new ResizeObserver(() => {
      if (!this.container.isConnected) this.remove();
      else if (this.figure && this.graph.clientWidth !== this.width) this.draw(this.figure);
    });
    this.resizeObserver.observe(this.container);
  }

  // Clear the zoom and the hidden traces, which do not apply to a different run.
  resetView(runId) {
    Object.assign(this, { runId, zoom: {}, renderKey: undefined });
  }

  // Titles are drawn as page text, which wraps on a narrow screen. Plotly's own do not.
  draw(figure) {
    this.figure = figure;
    const { title, ...layout } = figure.layout;
    this.title.textContent = this.graph.ariaLabel = title.text;
    this.subtitle.textContent = title.subtitle.text;
    this.width = this.graph.clientWidth;
    const renderKey = JSON.stringify([figure, this.width, getComputedStyle(this.container).color]);
    if (!this.width || renderKey === this.renderKey) return;
    this.renderKey = renderKey;
    const isNew = !this.graph.on;
    // Plotly mutates its arguments, and frames are reused.
    Plotly.react(this.graph, structuredClone(figure.data), this.applyTheme(layout), { ...this.config });
    if (isNew) this.addListeners();
  }

  applyTheme(plainLayout) {
    const layout = structuredClone(plainLayout);
    const page = getComputedStyle(this.container);
    const background = page.getPropertyValue("--st-background-color").trim();
    for (const [axis, range] of Object.entries(this.zoom)) {
      layout[axis] = { ...layout[axis], range: [...range], autorange: false };
    }
    if (layout.xaxis?.ticktext && layout.xaxis.tickangle) fitTickLabels(layout.xaxis, this.width);
    // Annotations above a chart, such as the decision labels, go below the toolbar.
    const headroom = layout.annotations?.length ? 22 : 0;
    return {
      ...layout,
      width: this.width,
      height: layout.height - 60 + headroom,
      margin: { ...layout.margin, t: 24 + headroom },
      font: { family: page.fontFamily, color: page.color, size: 14 },
      hoverlabel: { bgcolor: background, font: { color: page.color }, namelength: -1 },
      modebar: { bgcolor: "rgba(0,0,0,0)", color: "#8b93a1", activecolor: page.color },
      uirevision: this.runId ?? "kept",
    };
  }

  // Plotly resets the zoom whenever a frame sets an axis range, so store the zoom here.
  addListeners() {
    this.graph.on("plotly_relayout", (change) => {
      const keys = Object.keys(change);
      if (keys.some((key) => key.endsWith(".autorange"))) {
        this.zoom = {};
        this.renderKey = undefined;
        requestAnimationFrame(() => this.draw(this.figure));
        return;
      }
      for (const key of keys.filter((key) => key.includes(".range"))) {
        const axis = key.split(".")[0];
        this.zoom[axis] = [...this.graph.layout[axis].range];
      }
    });
    this.graph.on("plotly_click", ({ points }) => this.onClick?.(points[0].customdata ?? points[0].x));
  }

  remove() {
    this.resizeObserver.disconnect();
    Plotly.purge(this.graph);
    this.container.remove();
  }
}
