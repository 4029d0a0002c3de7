// Stores the owner and tab ids in the browser, and preloads Plotly.

import { loadPlotly } from "./plot.js";

const TAB_STORAGE_KEY = "featsel_tab";

export default function ({ data, setTriggerValue }) {
  const secure = location.protocol === "https:" ? "; Secure" : "";
  document.cookie = `${data.cookie}=${data.owner}; Path=/; SameSite=Lax${secure}`;
  // After a reload the server copies the most recently used tab's session, so send this tab's previous id.
  const previousId = sessionStorage.getItem(TAB_STORAGE_KEY);
  sessionStorage.setItem(TAB_STORAGE_KEY, data.tab);
  if (previousId && previousId !== data.tab && previousId !== data.copied_from) setTriggerValue("resume", previousId);
  loadPlotly(data.plotly);
}
