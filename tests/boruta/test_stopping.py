from dataclasses import replace

import numpy as np
import pandas as pd

from featsel_core.boruta.search import BorutaSearch
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.charts.animations import animate_boruta_overview, animate_trials
from featsel_core.charts.boruta import plot_hits
from featsel_core.dataset.building import build_dataset
from featsel_core.selection.search import StopReason
from featsel_core.workers import Workers


def run_stopped_search():
    """Return the first 10 of 200 trials, with cut points at 20% and 80%."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 5)), columns=list("abcde"))
    settings = BorutaSettings(trials=200, cut_points=(40, 160), n_trees=20)
    search = BorutaSearch(build_dataset(frame, frame.a > 0), settings)
    list(search.run(Workers(), 10))
    return replace(search.get_result(), stop_reason=StopReason.STOPPED)


def test_stop_scales_cut_points_and_matches_the_chart():
    result = run_stopped_search()
    expected = tuple("keep" if hits >= 8 else "discard" if hits <= 2 else "maybe" for hits in result.hits)
    assert result.verdicts == expected and "a" in result.selected
    bands = {shape["name"]: shape["x0"] for shape in plot_hits(result)["layout"]["shapes"]}
    assert bands == {"Discard": -0.5, "Maybe": 2.5, "Keep": 7.5}
    assert "discard at 2 or fewer, keep at 8 or more" in " ".join(result.notes)
    assert animate_trials(result).build_frames([10])


def test_caption_and_description_count_forced_features_separately():
    result = run_stopped_search()
    discarded_count = result.verdicts.count("discard") - 1
    result = replace(result, forced=(result.verdicts.index("discard"),))
    assert animate_boruta_overview(result).caption(10).endswith(f"{discarded_count} discard, 1 forced")
    assert f"discarded {discarded_count}." in " ".join(result.describe_method())
