"""Streamlit components that the pages share. `pages/2_Boruta.py` shows how they fit together.

shell        `initialize_page(name)` starts every page and returns the tab's `TabSession`
text         escaped user text (`render_notice`, `render_chips`); input errors (`try_action`)
widgets      controlled widgets, such as `render_select`; `grid` is the editable table
runs         starting a run, finding the one to display, and share links
progress     `render_progress(job)`: progress bar, time remaining, queue position and Stop
replay       the animation player with its views, for each method
charts       `render_chart` and `render_player`, both updated in place
score_panel  the cross-validated score with its interval and baselines
results      provenance, stale-result warnings and the reduced table download
source       the uploader and the example datasets

Keep the number of elements above a player constant between reruns (put conditional elements in a
container), or Streamlit remounts it.
"""
