"""The hashes of training rows and groups stay in the build folder, and leave with no export."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qednet
from qednet.backends.hdl.folder import read_ports
from qednet.model.storage import read_model
from tests.hdl_tools import qed

KEYS = ("fingerprint", "coarse_fingerprint", "group_fingerprint")


def table(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(400, 3))).add_prefix("f")
    return rows.assign(patient=np.arange(400) // 4 + 1_000 * seed, y=rows.f0 > rng.normal(size=400))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hashes")
    for seed, name in enumerate(("rows", "new")):
        table(seed).to_csv(folder / f"{name}.csv", index=False)
    flags = ("--group", "patient", "--folds", 0, "-m", 2, "--no-refine", "--name", "net")
    assert qed("build", folder / "rows.csv", "-o", folder / "build", *flags).exit_code == 0
    return folder


@pytest.fixture(autouse=True)
def copy_of_the_build(built, tmp_path, monkeypatch):
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def export(source, folder, *flags):
    result = qed("export", source, "-o", folder, "--name", "net", *flags)
    assert result.exit_code == 0, result.output
    return result


def hashes(folder):
    return {key: found for key in KEYS if (found := getattr(read_model(folder).evidence, key))}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.*")}


def test_no_byte_of_an_export_depends_on_them():
    saved = json.loads(Path("build/model.json").read_text())
    for key in KEYS:
        del saved["model"]["evidence"][key]
    Path("bare.json").write_text(json.dumps(saved))
    export("bare.json", "bare", "--interface", "axil")
    export("build", "command", "--interface", "axil")
    qednet.load("build").export("python", name="net", interface="axil")
    assert contents("command") == contents("python") == contents("bare")
    assert read_ports(Path("command")).digest == read_ports(Path("build")).digest


def test_the_build_folder_keeps_them_through_any_export_of_its_model():
    before = hashes("build")
    export("build", "bare")
    for source, *flags in (["build", "--pipeline", 1], ["build", "--target", "ice40"], ["bare"]):
        export(source, "build", *flags)
        assert hashes("build") == before and len(before) == 3


def test_an_export_that_holds_them_loses_them_when_it_is_written_again():
    export("build", "out")
    shutil.copy("build/model.json", "out")
    assert "removed the hashes" in export("build", "out").stderr and not hashes("out")


def test_a_saved_model_keeps_them_and_an_export_beside_it_says_so():
    qednet.load("build").save("saved/model.json")
    assert "keeps the hashes" in export("saved", "saved").stderr and hashes("saved") == hashes("build")


def test_a_design_keeps_the_digest_that_it_was_written_with():
    export("build", "out", "--interface", "axil")
    manifest = Path("out/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"digest": "ab" * 32}))
    assert read_ports(Path("out")).registers.digest == "abababab"


def test_an_exported_model_says_what_it_takes_on_trust_and_still_knows_the_builds_file():
    def evaluated(model, rows):
        return json.loads(qed("eval", model, rows, "--unseen", "--json").stdout)

    export("build", "out")
    checked, trusted = (evaluated(model, "new.csv")["certificate"] for model in ("build", "out"))
    assert checked["error_bound"] == trusted["error_bound"] < 1
    assert "none was trained on" in trusted["sentence"] and "none was trained on" not in checked["sentence"]
    assert not evaluated("out", "rows.csv")["certified_here"]
