"""The same request gives the same run through the page, a link, the command and Python."""

from dataclasses import fields

import numpy as np
import pytest

from featsel_core import InputError, read_table, select_columns
from featsel_core.analysis import METHODS, Choice, choose
from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.export import load_run, python_script, save_run
from featsel_core.folders import DATA_FOLDER
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.hyperparameters import METHOD_PARAMETERS
from featsel_core.sessions.links import build_link, parse_link
from featsel_core.sessions.registry import SessionRegistry
from featsel_core.table import set_finding, set_kind, set_metric, set_role
from tests.cli.helpers import invoke_json
from tests.export.runs import make_classification_frame, to_comparable, to_csv_bytes
from tests.pages.polling import wait_for_job

GENETIC = GeneticSettings(n=6, k=3, generations=2)
QUICK = {"genetic": GENETIC, "boruta": None, "check": False, "progress": False}


@pytest.fixture
def session():
    return SessionRegistry(2**30).open_session("owner")


def start_page_run(session):
    return wait_for_job(session.start_run({method: session.get_settings(method) for method in METHODS}))


def test_every_interface_gives_same_run(session, tmp_path):
    session.open_dataset(load_planned_example("wine"))
    for edit in [(set_kind, "magnesium", "category"), (set_role, "hue", "left out"), (set_metric, "roc_auc")]:
        session.editor.apply_edit(*edit)
    session.update_settings("genetic", n=6, k=3, generations=2, start=("ash",), seed=7)
    session.update_settings("boruta", trials=12, n_trees=20, seed=7)
    page_job = start_page_run(session)

    request, _ = parse_link(build_link(page_job.build_replay_request()), list(METHODS))
    link_job = wait_for_job(session.history.subscribe_to_run(request))

    options = "--target cultivar --category magnesium --leave-out hue --metric roc_auc --seed 7"
    options += " --n 6 --k 3 --generations 2 --start ASH --trials 12 --trees 20"
    invoke_json("run", DATA_FOLDER / "wine.csv", *options.split(), "--save-run", tmp_path / "run.json")

    python_run = select_columns(
        DATA_FOLDER / "wine.csv",
        "cultivar",
        category="magnesium",
        leave_out="hue",
        metric="roc_auc",
        seed=7,
        genetic=GeneticSettings(n=6, k=3, generations=2, start=["Ash"]),
        boruta=BorutaSettings(trials=12, n_trees=20),
        progress=False,
    )
    expected = page_job.get_result()
    for run in (expected, link_job.get_result(), load_run((tmp_path / "run.json").read_bytes()), python_run):
        assert run.genetic.settings == GeneticSettings(
            n=6, k=3, generations=2, start=("ash",), scoring="roc_auc", seed=7
        )
        assert run.boruta.settings == BorutaSettings(trials=12, n_trees=20, seed=7)
        assert run.source.plan == expected.source.plan
        assert to_comparable(run.verdict) == to_comparable(expected.verdict)
    assert "scoring='roc_auc'" in python_script(python_run)


def test_automatic_metric_restores_default_fitness(session):
    session.open_dataset(load_planned_example("wine"))
    for metric in ("roc_auc", None):
        session.editor.apply_edit(set_metric, metric)
        assert (session.dataset.plan.metric, session.get_settings("genetic").scoring) == ("roc_auc", metric)


def test_loaded_run_keeps_explicit_metric_in_its_link(session):
    run = select_columns(DATA_FOLDER / "wine.csv", "cultivar", metric="roc_auc", **QUICK)
    session.open_dataset(load_planned_example("wine"))
    job = session.add_run(load_run(save_run(run)))
    session.resolve_dataset(job)
    assert build_link(job.build_replay_request())["metric"] == "roc_auc"


@pytest.mark.parametrize(
    ("own_seed", "options", "expected"), [(0, {"seed": 7}, 7), (3, {}, 3), (3, {"seed": 7}, 3)]
)
def test_seed_applies_to_settings_with_default_seed(own_seed, options, expected):
    genetic = GeneticSettings(n=6, k=3, generations=1, seed=own_seed)
    run = select_columns(make_classification_frame(), "y", **QUICK | options | {"genetic": genetic})
    assert run.genetic.settings.seed == expected


def test_every_interface_detects_leak_revealed_by_missing_code(session, tmp_path):
    frame = make_classification_frame(rows=200)
    # `a` determines `y` only once the rows with the missing code are excluded.
    frame["y"] = (frame["a"] + 0.01 * frame["b"]).round(5).mask(frame.index % 5 == 0, -999)
    (path := tmp_path / "table.csv").write_bytes(to_csv_bytes(frame))

    session.open_file(path.name, path.read_bytes())
    assert [finding.key for finding in session.dataset.plan.questions] == ["missing code:-999"]
    session.editor.apply_edit(set_finding, "missing code:-999", True)
    assert [finding.key for finding in session.dataset.plan.questions] == ["leak:a"]
    assert select_columns(path, "y", accept="missing code:-999", **QUICK).source.plan == session.dataset.plan
    command = ("inspect", path, "--target", "y", "--missing-code", "y=-999")
    assert [question["key"] for question in invoke_json(*command)["questions"]] == ["leak:a"]
    assert invoke_json(*command, "--accept", "leak:a")["columns"][0]["role"] == "left out"


def test_numpy_parameters_can_be_saved():
    run = select_columns(
        make_classification_frame(),
        "y",
        seed=np.int64(7),
        size=np.int32(2),
        budget=np.float32(4),
        costs={"a": np.int64(2)},
        genetic=GeneticSettings(n=np.int64(6), k=3, p=np.float64(0.2), generations=2, start=np.array([0, 1])),
        boruta=BorutaSettings(trials=np.int64(6), cut_points=np.array([1, 5]), include_maybe=np.True_),
        check=False,
        progress=False,
    )
    loaded = load_run(save_run(run))
    assert (loaded.verdict.choice.size, loaded.genetic.settings.seed) == (2, 7)
    assert loaded.boruta.settings == BorutaSettings(trials=6, cut_points=(1, 5), include_maybe=True, seed=7)


def test_choose_accepts_frame_or_path_and_rejects_other_table(tmp_path):
    frame, choice = make_classification_frame(), Choice(columns=["c"])
    (path := tmp_path / "table.csv").write_bytes(to_csv_bytes(frame))
    for source, other in [(frame, frame[1:]), (path, read_table(path, footer_rows=5))]:
        run = select_columns(source, "y", **QUICK)
        assert choose(run, source, choice).selected == ["c"]
        with pytest.raises(InputError, match="not the table that the run was made from"):
            choose(run, other, choice)


def test_select_columns_rejects_settings_of_wrong_type():
    with pytest.raises(InputError, match="genetic must be a GeneticSettings or None"):
        select_columns(make_classification_frame(), "y", genetic={"n": 5})


@pytest.mark.parametrize("method", METHODS)
def test_parameter_table_covers_settings(method):
    names = {field.name for field in fields(METHODS[method].settings_class)}
    assert METHOD_PARAMETERS[method].keys() == names - {"scoring", "importance"}
