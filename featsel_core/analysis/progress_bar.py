"""Run an analysis under a progress bar, in a terminal or a notebook."""

import sys

from tqdm import tqdm

from featsel_core.analysis.stages import Analysis
from featsel_core.workers import Workers

BAR_FORMAT = "{desc} {bar} {n_fmt}/{total_fmt} {remaining}"


def run_with_progress_bar(analysis: Analysis, workers: Workers, is_shown: bool = True) -> None:
    """Run `analysis`, with a progress bar if `is_shown` and stderr is a terminal or a notebook."""
    is_interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    with tqdm(total=1, leave=False, bar_format=BAR_FORMAT, disable=not (is_shown and is_interactive)) as bar:
        for step in analysis.run(workers):
            if not step.done:
                bar.set_description_str(
                    f"{analysis.stages.index(step.stage) + 1}/{len(analysis.stages)} {step.label}"
                )
                bar.reset(step.total)
            bar.total = step.total
            bar.update(step.done - bar.n)
