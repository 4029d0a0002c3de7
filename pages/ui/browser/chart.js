// A single chart. Streamlit calls this again with each new figure.

import { loadPlotly, Plot } from "./plot.js";

export default async function ({ data, parentElement, setTriggerValue }) {
  await loadPlotly(data.plotly);
  const plot = (parentElement.plot ??= new Plot(data.config));
  if (!plot.container.isConnected) parentElement.append(plot.container);
  plot.onClick = data.clickable ? (x) => setTriggerValue("click", x) : undefined;
  plot.draw(data.figure);
}
