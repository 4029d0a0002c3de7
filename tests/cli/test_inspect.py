import subprocess
import sys

import numpy as np
import pandas as pd

from tests.cli.helpers import invoke_cli, invoke_expecting_error, invoke_json
from tests.export.runs import make_classification_frame, to_csv_bytes


def get_field_by_column(result, field):
    return {column["name"]: column[field] for column in result["columns"]}


def make_business_csv():
    rows = np.arange(120)
    frame = make_classification_frame().assign(
        shop=rows % 12, day=pd.date_range("2024-01-01", periods=120), mass=1 + rows % 3
    )
    frame.loc[:9, ["c", "d"]] = -999
    return to_csv_bytes(frame.assign(**{"order id": [f"K{row * 7 % 120}" for row in rows]}))


def test_inspect_suggests_option_for_read_question(file):
    file.write_bytes(
        b"shop,n,y\n" + b"".join(b"s%d,%d,%d\n" % (n, n * n, n % 2) for n in range(9)) + b"Total,2,7\n"
    )
    assert "--drop-row 11" in invoke_cli("inspect", file).stdout
    assert "--drop-row 11" in invoke_expecting_error("inspect", file, "--accept", "row:11")
    result = invoke_json("inspect", file, "--drop-row", "11")
    assert (result["file"]["rows"], result["questions"]) == (9, [])


def test_inspect_joins_second_file(file):
    file.write_bytes(b"id,x\na,1\nb,5\nc,2\nd,9\n")
    sheet = file.with_name("sheet.csv")
    sheet.write_bytes(b"who,y\nd,no\nc,yes\nb,no\na,yes\n")
    result = invoke_json("inspect", file, "--join", sheet, "--on", "who", "--target", "y")
    assert (result["file"]["columns"], result["file"]["joined"]["key"]) == (3, ["id", "who"])


def test_inspect_reports_read_options_roles_and_audit(file):
    file.write_bytes(make_business_csv())
    result = invoke_json("inspect", file, "--target", "Y")
    assert (result["file"]["rows"], result["file"]["options"]["separator"]) == (120, ",")
    assert (result["target"], result["target_is_guessed"]) == ("y", False)
    assert get_field_by_column(result, "role")["order id"] == "left out"
    assert {question["key"] for question in result["questions"]} == {"missing code:-999", "time:day"}
    text = invoke_cli("inspect", file).stdout
    assert "inferred" in text and "--use 'order id'" in text and "--accept time:day" in text


def test_inspect_applies_every_role_option(file):
    file.write_bytes(make_business_csv())
    options = "--group shop --weight mass --always a --leave-out e --accept time:day --missing-code -999"
    options += " --category b --metric recall --positive YES"
    result = invoke_json("inspect", file, "--target", "y", "--use", "order id", *options.split())
    assert get_field_by_column(result, "role") == dict.fromkeys(
        ["b", "c", "d", "order id", "day (day of week)"], "candidate"
    ) | {
        **{"a": "always in", "e": "left out", "y": "target"},
        **{"shop": "group", "day": "time", "mass": "weight"},
    }
    assert (result["metric"], result["positive"], result["questions"]) == ("recall", "yes", [])
    assert get_field_by_column(result, "kind")["b"] == "category"


def test_inspect_applies_missing_code_to_target(file):
    file.write_bytes(to_csv_bytes(make_classification_frame().assign(y=[0, 1, 1, -9] * 30)))
    result = invoke_json("inspect", file, "--target", "y", "--missing-code", "y=-9")
    assert (result["blank_targets"], result["positive"]) == (30, 0)


def test_inspect_applies_read_options(file):
    file.write_bytes("é!1,5!2,5!4\ny!1!0!1\n".encode("cp1252"))
    options = "--encoding cp1252 --separator ! --decimal , --transpose --header-row 1 --footer-rows 0"
    assert get_field_by_column(invoke_json("inspect", file, *options.split()), "low") == {"é": 1.5, "y": 0}


def test_inspect_truncates_wide_table_and_keeps_target(file):
    file.write_bytes(to_csv_bytes(make_classification_frame([f"x{index}" for index in range(600)], rows=30)))
    lines = invoke_cli("inspect", file, "--target", "y").stdout.splitlines()
    assert len(lines) < 60 and ["y", "target"] in [line.split()[:2] for line in lines]
    assert "x599" in invoke_cli("inspect", file, "--all").stdout


def test_inspect_shows_table_without_usable_target(file):
    file.write_bytes(b"only\n1\n2\n3\n")
    assert get_field_by_column(invoke_json("inspect", file), "distinct") == {"only": 3}
    assert "only one column" in invoke_expecting_error("inspect", file, "--target", "only")


def test_help_does_not_import_heavy_libraries():
    code = "import sys, featsel_core.cli as cli; cli.app(['run', '--help'], standalone_mode=False);"
    code += "print({'numpy', 'pandas', 'sklearn', 'numba', 'streamlit'} & set(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "COLUMN" in output and output.endswith("set()\n")
