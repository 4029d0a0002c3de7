"""Print a finished run as text."""

import shlex

from featsel_core.analysis.run import Run
from featsel_core.cli.terminal import print_heading, print_table, print_text
from featsel_core.reporting.summary import RunSummary
from featsel_core.text import format_list

MAX_UNSELECTED_SHOWN, MAX_FEATURES_SHOWN = 10, 40
MAX_NAMES_PER_SIZE = 8


def print_run(run: Run, show_all: bool) -> None:
    """Print `run`. The recommendation is printed last, so that it stays visible in the terminal."""
    summary = RunSummary(run)
    for method in summary.methods:
        print_heading(f"{method.title}: {method.size_text}")
        print_text(" ".join(method.notes), indent=2)
    _print_features(summary, show_all)
    if trends := summary.trends:
        print_heading(summary.titles["trends"])
        print_text(summary.captions["trends"], "dim", 2)
        for sentence in trends:
            print_text(sentence, indent=2)
    if validation := summary.validation:
        print_heading(summary.titles["scores"])
        print_text(f"{validation.metric_caption} {validation.subject_note}", "dim", 2)
        titles = [column.title for column in summary.validations]
        print_table(["", *titles], (([label, *texts], "") for label, _, texts in summary.score_table), titles)
        _print_size_curve(summary, show_all)
    print_heading(summary.headline)
    if selected := summary.selected:
        print_text(f"{summary.selection_title}: {', '.join(selected)}", "bold green", 2)
    if relevant := summary.relevant:
        names = format_list(relevant, None if show_all else MAX_FEATURES_SHOWN)
        print_text(f"{summary.titles['relevant']}: {names}", indent=2)
    for sentence in summary.explanation:
        print_text(sentence, indent=2)
    if question := summary.open_question:
        for reading in question.readings:
            flag = "--accept" if reading.applies_findings else "--undo"
            arguments = shlex.join(part for key in question.finding_keys for part in (flag, key))
            print_text(f"{reading.label}: add {arguments}", "yellow", 2)
    for warning in summary.warnings:
        print_text(warning, "yellow", 2)


def _print_size_curve(summary: RunSummary, show_all: bool) -> None:
    if not (curve := summary.summarize_size_curve(None if show_all else MAX_NAMES_PER_SIZE)):
        return
    rows = []
    for row in curve.rows:
        marker, style = (">", "bold green") if row.is_selected else ("", "")
        rows.append(([marker, row.size, *row.scores, row.status, row.description], style))
    numeric = ["Size", *curve.score_labels]
    print_heading(f"{summary.titles['size_curve']} (--size, --tolerance or --fdr selects another)")
    if curve.caption:
        print_text(curve.caption, "dim", 2)
    print_table(["", *numeric, "Status", "Features"], rows, numeric)
    if curve.baselines:
        print_heading(summary.titles["baselines"])
        print_text(summary.captions["baselines"], "dim", 2)
        cells = (
            [row.label, row.size, *row.scores, row.comparison, row.description] for row in curve.baselines
        )
        print_table(["Method", *numeric, "Comparison", "Features"], ((row, "") for row in cells), numeric)


def _print_features(summary: RunSummary, show_all: bool) -> None:
    rows, headings = summary.features, summary.feature_headings
    shown = (
        rows if show_all else rows[: min(len(summary.selected) + MAX_UNSELECTED_SHOWN, MAX_FEATURES_SHOWN)]
    )
    columns = {
        headings["name"]: [row.name for row in shown],
        "Use": [row.status for row in shown],
        headings["worth"]: [row.importance for row in shown],
        "Group": [row.group_importance for row in shown],
        headings["q_value"]: [row.q_value for row in shown],
        "Frequency": [row.frequency for row in shown],
        headings["reason"]: [row.reason for row in shown],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    styles = ("" if row.is_selected else "dim" for row in shown)
    print_heading(summary.titles["features"])
    print_table(
        list(columns),
        zip(map(list, zip(*columns.values(), strict=True)), styles, strict=True),
        list(columns)[2:-1],
    )
    if len(shown) < len(rows):
        print_text(f"And {len(rows) - len(shown):,} more. --all lists them.", "dim", 2)
