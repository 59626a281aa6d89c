"""Certificates on rows as users have them: in groups, in time order, copied, weighted, or for a detector."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import qednet
import qednet.bounds
from qednet.bounds.dependence.columns import SUBJECTS
from qednet.bounds.overlap import doubt_of_test
from qednet.data import Dataset
from qednet.flow.validation import cross_validate
from qednet.learn.settings import Settings
from qednet.learn.teacher.given.classifiers import from_classifier
from qednet.model import Columns
from tests.hdl_tools import assert_passes, qed


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, *arguments, **tables):
    """The JSON result and the warnings. Each table is saved as NAME.csv first."""
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    result = qed(command, *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout), result.stderr


def build(table, *flags, **tables):
    return run("build", "rows.csv", "-o", "out", *flags, rows=table, **tables)


def evaluate(table, *flags):
    return run("eval", "out", "new.csv", *flags, new=table)


def plain(seed, rows=1_000, columns=4, gap=1.5):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    values = rng.normal(size=(rows, columns))
    values[:, 0] += gap * y
    return pd.DataFrame(values).add_prefix("f").assign(kind=np.where(y, "signal", "tail"))


def subjects(seed, count=16):
    """Each subject has a look of its own and one label, so a net can only learn who is who."""
    rng = np.random.default_rng(seed)
    who = np.arange(count).repeat(40)
    values = rng.normal(size=(count, 4))[who] + 0.05 * rng.normal(size=(len(who), 4))
    table = pd.DataFrame(values).add_prefix("f").assign(patient=who + 1_000 * seed, kind=who % 2)
    return table.sample(frac=1, random_state=seed)


def test_a_subject_column_is_noticed_and_new_subjects_contradict_the_estimate():
    built, warnings = build(subjects(0))
    assert "'patient'" in warnings and "--group patient" in warnings
    assert built["certificate"]["error_bound"] is None
    evaluated, warnings = evaluate(subjects(1, 60))
    assert evaluated["contradicts_certificate"] and "contradict" in warnings


def test_the_user_may_vouch_for_the_rows():
    built, warnings = build(subjects(0), "--independent")
    assert "--group" not in warnings and "independent" in built["certificate"]["sentence"]
    assert built["certificate"]["error_bound"] < 0.2


@pytest.mark.slow
def test_groups_are_held_out_whole_and_the_bound_covers_new_ones():
    built, _ = build(subjects(0, 40), "--group", "patient", "--folds", 3)
    assert built["certificate"]["groups"] == 8 and built["holdout"]["samples"] == 8 * 40
    assert "patient" not in [feature["name"] for feature in built["features"]]
    assert built["cross_validation"]["groups"] == 40 and built["cross_validation"]["error"] > 0.25
    evaluated, _ = evaluate(subjects(1, 100), "--group", "patient")
    assert 0.3 < evaluated["group_error"] < built["certificate"]["error_bound"]
    assert not evaluated["contradicts_certificate"]


def test_test_rows_cannot_clear_themselves_of_a_dropped_subject_column():
    built, _ = build(subjects(0), "--drop", "patient", "--test", "test.csv", "-m", 2, test=subjects(1))
    for result in (built, evaluate(subjects(2), "--unseen")[0]):
        assert "dropped column 'patient'" in result["certificate"]["withheld"]
    assert evaluate(subjects(2), "--unseen", "--group", "patient")[0]["certificate"]["groups"] == 16


def test_python_knows_a_group_that_a_file_spells_without_its_point():
    table = subjects(0)
    net = qednet.QEDClassifier(2, refine=False, random_state=0)
    net.fit(table.iloc[:, :4], table.kind, groups=table.patient.astype(float)).save("net.json")
    again = subjects(1).assign(patient=lambda rows: rows.patient - 1_000)
    evaluated, _ = run("eval", "net.json", "new.csv", "--unseen", "--group", "patient", new=again)
    assert "names of training groups" in evaluated["certificate"]["withheld"]


def test_python_doubts_groups_that_depend_on_one_another():
    table = subjects(0, 40).sort_values("patient")
    net = qednet.QEDClassifier(2, refine=False, random_state=0)
    net.fit(table.iloc[:, :4], table.kind, groups=np.arange(len(table)) // 4).save("net.json")
    assert "one row of each group" in qednet.bounds.model_certificate("net.json").withheld


def test_a_teacher_that_may_know_the_groups_leaves_no_estimate_for_new_ones():
    table = subjects(0)
    rows, y, groups = table.iloc[:, :4].to_numpy(), table.kind.to_numpy(), table.patient.to_numpy()
    dataset = Dataset(rows, y, Columns.numeric(4), groups=groups)
    teacher = from_classifier(KNeighborsClassifier().fit(rows, y), rows, dataset.columns)
    settings = Settings(q_nodes=2, refine=False, folds=2, teacher=teacher)
    assert cross_validate(dataset, settings, (0, 1)) is None
    assert cross_validate(dataset, replace(settings, independent=True), (0, 1)).groups == 16


def test_time_order_tests_on_the_last_rows_and_promises_nothing():
    table = plain(0, gap=6)
    table.loc[800:, "f0"] *= -1
    built, _ = build(table, "--ordered")
    assert built["error"] > 0.4 and built["certificate"]["error_bound"] is None


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("holdout", [0.2, 0])
@pytest.mark.parametrize("shuffled", [False, True])
def test_copies_are_no_evidence(holdout, shuffled):
    table = plain(0, rows=60, gap=0.3).loc[np.arange(60).repeat(20)]
    built, warnings = build(table.sample(frac=1, random_state=0) if shuffled else table, "--holdout", holdout)
    assert "copies" in warnings and built["certificate"]["error_bound"] is None


def test_a_rounded_training_file_is_no_test():
    table = plain(0, rows=400, columns=8)
    built, warnings = build(table, "--test", "test.csv", test=table.round(4))
    assert "training rows" in warnings and built["certificate"]["kind"] == "occam"


def test_a_column_that_gives_the_label_away_is_named():
    table = plain(0)
    table.insert(0, "family", table.kind.map({"signal": "s", "tail": "t"}))
    assert "'family' alone gives the label" in build(table)[1]


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize("with_test", [False, True])
def test_a_leak_is_named_beside_rows_that_depend_on_one_another(with_test):
    def series(seed):
        table = plain(seed, 600)
        table.iloc[:, :4] = table.iloc[:, :4].cumsum()
        table.insert(0, "code", 1 * (table.kind == "signal"))
        return table

    built, warnings = build(series(0), *["--test", "test.csv"] * with_test, test=series(1))
    assert "'code' alone gives the label" in warnings and warnings.count("neighbouring rows") == 1 + with_test
    assert built["certificate"]["error_bound"] is None


def test_training_rows_of_weight_0_or_1_certify_only_the_weighted_error():
    table = plain(0, 2_000, gap=6).assign(w=np.arange(2_000) % 2)
    table.loc[table.w == 0, "f0"] *= -1
    built, _ = build(table, "--sample-weight", "w", "--label", "kind", "--holdout", 0, "-m", 1)
    assert built["certificate"]["sentence"].startswith("weighted error at most")
    # A saved model may lack the sums of such weights, and then its counts leave out half of the source.
    saved = json.loads(Path("out/model.json").read_text())
    del saved["model"]["evidence"]["training_detail"]["weights"]
    Path("out/model.json").write_text(json.dumps(saved))
    assert run("inspect", "out")[0]["certificate"]["error_bound"] is None


@pytest.mark.parametrize(
    "trainer",
    [[], pytest.param(["--luts", 32, "--effort", 0.1], marks=pytest.mark.slow)],
    ids=["single", "searched"],
)
def test_the_false_positive_rate_holds_on_new_rows(trainer):
    built, warnings = build(plain(0, 3_000, 12, gap=2.5), "--max-fpr", 0.02, "--positive", "signal", *trainer)
    assert "Warning" not in warnings and built["operating_point"]["positive"] == "signal"
    assert "false-positive rate at most" in built["certificate"]["sentence"]
    assert not built["certificate"]["vacuous"]
    point = evaluate(plain(1, 20_000, 12, gap=2.5))[0]["operating_point"]
    assert point["fpr"] <= 0.02 and point["recall"] > max(0.35, built["operating_point"]["recall_bound"])


def test_too_few_negatives_for_the_rate_draw_a_warning_with_the_number_needed():
    assert "It takes 2,995 that are kept from training" in build(plain(0), "--max-fpr", 0.001)[1]


def test_the_auc_and_the_thresholds_are_those_of_the_scores():
    built, _ = build(plain(0), "--threshold-port", "--positive", "signal")
    new = plain(1, 3_000)
    evaluated, is_signal = evaluate(new)[0], new.kind == "signal"
    margins = qednet.load("out").decision_function(new.drop(columns="kind"))
    assert evaluated["auc"] == pytest.approx(roc_auc_score(is_signal, margins)) and evaluated["auc"] > 0.75
    for point in evaluated["thresholds"]:
        assert point["recall"] == pytest.approx((margins[is_signal] > point["threshold"]).mean())
        assert point["fpr"] == pytest.approx((margins[~is_signal] > point["threshold"]).mean())
    with open("out/manifest.json") as manifest:
        assert json.load(manifest)["threshold"]["table"] == built["thresholds"] != []
    assert_passes(qednet.load("out").export("again").folder)


def test_a_threshold_port_for_three_classes_is_refused_before_training():
    plain(0).assign(kind=np.arange(1_000) % 3).to_csv("rows.csv", index=False)
    result = qed("build", "rows.csv", "--threshold-port")
    assert result.exit_code == 1 and "needs two classes" in result.output and "Training" not in result.output


def test_weights_steer_the_net_and_the_figures():
    def weighted(table):
        return table.assign(cost=np.where(table.kind == "signal", 8.0, 1.0))

    built, _ = build(weighted(plain(0, 3_000)), "--sample-weight", "cost", "--label", "kind")
    new = weighted(plain(1, 5_000))
    evaluated, _ = evaluate(new, "--sample-weight", "cost")
    wrong = qednet.load("out").predict(new.iloc[:, :4]) != new.kind
    assert evaluated["weighted_error"] == pytest.approx(np.average(wrong, weights=new.cost))
    assert evaluated["weighted_error"] < built["certificate"]["error_bound"] < 0.2
    assert evaluated["recall"][0] > 0.9 > evaluated["recall"][1]


def test_each_of_many_classes_has_a_certified_recall():
    table = plain(0, 2_000, gap=0)
    table["kind"] = np.digitize(table.f0, [-0.5, 0.5])
    built, _ = build(table)
    for bound, recall in zip(built["certificate"]["recall_bounds"], built["recalls"], strict=True):
        assert 0.8 < bound < recall


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "q_nodes"), [(1, "auto"), (9, "auto"), (13, "auto"), (1, 5), (4, 5)])
def test_a_single_net_at_a_low_rate_comes_near_the_best_recall(seed, q_nodes):
    (rows, is_signal), (new_rows, new_is_signal) = (
        (table.drop(columns="kind"), (table.kind == "signal").to_numpy())
        for table in (plain(seed, 2_400, 12, gap=2.5), plain(99, 30_000, 12, gap=2.5))
    )
    net = qednet.QEDClassifier(q_nodes=q_nodes, max_fpr=0.02, random_state=0).fit(rows, is_signal)
    says = net.predict(new_rows)
    fpr, recall = says[~new_is_signal].mean(), says[new_is_signal].mean()
    assert 0.004 < fpr < 0.03 and recall > norm.sf(norm.isf(fpr) - 2.5) - 0.05


def recordings(folder, patients, take=0):
    """A file for each patient and class. The rows of a patient share an offset."""
    Path(folder).mkdir()
    for patient in patients:
        offset = np.random.default_rng(patient).normal(size=3)
        for label in (0, 1):
            values = np.random.default_rng([patient, label, take]).normal(size=(6, 3)) + offset + 2 * label
            pd.DataFrame(values, columns=list("abc")).to_csv(f"{folder}/{label}_p{patient}.csv", index=False)
    return folder


def test_new_files_do_not_pass_for_new_patients():
    labels, patients = ("--label-from", "{}_*"), ("--group-from", "*_{}")

    def withheld(model, folder, *flags):
        return run("eval", model, folder, "--unseen", *labels, *flags)[0]["certificate"]["withheld"]

    small = (recordings("old", range(20)), "-m", 1, "--folds", 0, *labels)
    run("build", *small, "-o", "by_patient", *patients)
    assert "these rows name none" in withheld("by_patient", recordings("again", range(20), take=1))
    assert "names of training groups" in withheld("by_patient", "again", *patients)
    assert not withheld("by_patient", recordings("new", range(20, 40)), *patients)
    run("build", *small, "-o", "by_file")
    assert not withheld("by_file", "new")


@pytest.mark.parametrize("opening", ["", "taking one row of each group, "])
def test_new_files_do_not_clear_a_dropped_column_of_subjects(opening):
    doubt, columns = f"{opening}column 'patient' {SUBJECTS}: they are alike", Columns.numeric(2)
    assert doubt_of_test(columns, doubt, "files", "files", 0).startswith("the dropped column 'patient' ")
    assert doubt_of_test(columns, doubt, "files", "named", 0) is None
