"""The table's labels follow one rule and the teacher another, so a net shows which it has learned."""

import json
import pickle

import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost
from scipy.sparse import csr_matrix
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import qednet
from qednet import QEDClassifier, QedError
from tests.hdl_tools import qed

RNG = np.random.default_rng(0)
# Far from standard units, so that a teacher which is given codes goes wrong.
ROWS, NEW_ROWS = RNG.normal([500, 0, -3], [100, 0.01, 1], (2, 1_200, 3))
NAMES = ["peak height", "slope", "noise"]
FRAME = pd.DataFrame(ROWS, columns=NAMES)
LABELS = np.where(ROWS[:, 2] + RNG.normal(0, 0.3, len(ROWS)) > -3, "keep", "drop")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def taught(rows):
    return np.where((rows[:, 0] - 500) / 100 + rows[:, 1] / 0.01 > 0, "keep", "drop")


def follows(model):
    return (model.predict(NEW_ROWS) == taught(NEW_ROWS)).mean()


def linear(rows=ROWS, labels=None, kind=LogisticRegression):
    return make_pipeline(StandardScaler(), kind()).fit(rows, taught(ROWS) if labels is None else labels)


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC], ids=["probabilities", "scores"])
@pytest.mark.parametrize(
    "budget",
    [{}, slow({"luts": 40, "effort": 0.05}), slow({"luts": 60, "effort": 0.05, "input_type": "s24.12"})],
    ids=str,
)
def test_the_net_follows_a_classifier_where_the_labels_differ(kind, budget):
    teacher = linear(kind=kind)
    model = QEDClassifier(teacher=teacher, random_state=0, **budget).fit(ROWS, LABELS)
    assert follows(model) > 0.93
    assert model.teacher_agreement_ == (model.predict(ROWS) == teacher.predict(ROWS)).mean()


def test_a_teacher_of_a_frame_gets_a_frame_with_its_text():
    frame = FRAME.assign(colour=np.random.default_rng(1).choice(["red", " green", "blue"], len(FRAME)))
    steps = make_column_transformer((OneHotEncoder(), ["colour"]), (StandardScaler(), NAMES))
    wanted = np.where(frame.colour == " green", "keep", "drop")
    teacher = make_pipeline(steps, LogisticRegression()).fit(frame, wanted)
    model = QEDClassifier(teacher=teacher, random_state=0).fit(frame, LABELS)
    assert (model.predict(frame) == wanted).all()


def test_the_positive_class_does_not_swap_the_teachers():
    assert follows(QEDClassifier(teacher=linear(), positive="drop", random_state=0).fit(ROWS, LABELS)) > 0.93


def test_a_clone_keeps_its_teacher_fitted():
    assert follows(clone(QEDClassifier(teacher=linear(), random_state=0)).fit(ROWS, LABELS)) > 0.93


@pytest.mark.parametrize(
    ("teacher", "cause"),
    [
        (LinearRegression(), "needs predict_proba or decision_function"),
        (LogisticRegression(), "not fitted"),
        (linear(ROWS[:, :2]), "expecting 2 features"),
        (linear(labels=np.where(ROWS[:, 0] > 500, "cat", "dog")), "the teacher's classes are"),
        (linear(labels=np.arange(len(ROWS)) % 3), "tells 3 classes apart"),
    ],
)
def test_a_teacher_that_does_not_fit_the_table_is_refused(teacher, cause):
    with pytest.raises(QedError, match=cause):
        QEDClassifier(teacher=teacher).fit(ROWS, LABELS)


def save_xgboost(path, frame):
    xgboost.XGBClassifier(n_estimators=40, n_jobs=1).fit(frame, taught(ROWS) == "keep").save_model(path)


def save_lightgbm(path, frame):
    trees = lightgbm.LGBMClassifier(n_estimators=60, n_jobs=1, verbose=-1)
    trees.fit(frame, taught(ROWS)).booster_.save_model(path)


def save_onnx(path, frame, **options):
    teacher = linear()
    graph = to_onnx(teacher, ROWS[:1].astype(np.float32), options={id(teacher): options})
    path.write_bytes(graph.SerializeToString())


def save_onnx_scores(path, frame):
    save_onnx(path, frame, zipmap=False, raw_scores=True)


@pytest.fixture
def table(tmp_path):
    FRAME.assign(verdict=LABELS).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def build(table, teacher, *flags):
    return qed("build", table, "--teacher", teacher, "-o", table.parent / "out", *flags)


@pytest.mark.parametrize(
    ("save", "name"),
    [
        slow(save_xgboost, "trees.json"),
        (save_xgboost, "trees.ubj"),
        (save_lightgbm, "trees.txt"),
        slow(save_onnx, "plane.onnx"),
        (save_onnx_scores, "plane.onnx"),
    ],
)
def test_the_net_follows_a_file_whose_columns_are_matched_by_name(save, name, table):
    save(table.with_name(name), FRAME[NAMES[::-1]])
    result = build(table, table.with_name(name), "--independent", "--json")
    assert result.exit_code == 0 and "Warning" not in result.stderr, result.output
    assert json.loads(result.stdout)["teacher_agreement"] > 0.93
    assert follows(qednet.load(table.parent / "out/model.json")) > 0.93


def test_rows_that_the_teacher_may_have_seen_earn_no_guarantee(table):
    save_onnx(table.with_name("plane.onnx"), FRAME)
    result = build(table, table.with_name("plane.onnx"))
    assert "may have learned from the held-out rows" in result.stderr and "agrees with it on" in result.stdout
    assert json.loads(qed("inspect", table.parent / "out", "--json").stdout)["certificate"]["withheld"]
    assert "agrees with its teacher" in (table.parent / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.pkl", pickle.dumps(linear()), "pickles are never loaded"),
        ("model.json", pickle.dumps(linear()), "pickles are never loaded"),
        ("model.json", b"", "no format that qednet reads"),
        ("model.json", b'{"learner": 1}', "XGBoost cannot load"),
        ("model.onnx", b"not a graph", "ONNX cannot load"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_file_that_is_no_teacher_is_refused(name, content, cause, table):
    table.with_name(name).write_bytes(content)
    result = build(table, table.with_name(name))
    assert result.exit_code == 1 and cause in result.stderr
    assert not (table.parent / "out").exists()


def test_a_regressor_and_a_teacher_of_other_columns_are_refused(table):
    path = table.with_name("trees.json")
    xgboost.XGBRegressor(n_estimators=2, n_jobs=1).fit(FRAME, ROWS[:, 0]).save_model(path)
    assert "no classifier" in build(table, path).stderr
    save_xgboost(path, FRAME.rename(columns={"slope": "width"}))
    assert "the teacher reads 'width'" in build(table, path).stderr


def assert_is_followed(teacher, rows, labels, **options):
    """`labels` are those of the teacher's own library."""
    model = QEDClassifier(teacher=teacher, q_nodes=2, random_state=0, **options).fit(rows, labels)
    assert model.teacher_agreement_ == (model.predict(rows) == labels).mean()
    assert model.teacher_accuracy_ == 1


def saved_onnx(folder, teacher, **options):
    graph = to_onnx(teacher, np.zeros((1, 3), np.float32), options={id(teacher): options})
    (folder / "t.onnx").write_bytes(graph.SerializeToString())
    return folder / "t.onnx"


POINTS = RNG.normal(size=(300, 3)).astype(np.float32)


def bands(count):
    return np.digitize(POINTS[:, 0], np.quantile(POINTS[:, 0], np.arange(1, count) / count))


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    ("own", "table"),
    [
        (["8", "9", "10"], [8, 9, 10]),
        ([0, 1, 2], [1, 2, 3]),
        ([0, 1, 2], list("abc")),
        ([8, 9, 10], ["8", "9", "10"]),
    ],
)
def test_classes_are_matched_by_an_onnx_files_own_labels(own, table, zipmap, tmp_path):
    tree = DecisionTreeClassifier().fit(POINTS, np.array(own)[bands(3)])
    assert_is_followed(saved_onnx(tmp_path, tree, zipmap=zipmap), POINTS, np.array(table)[bands(3)])


@pytest.mark.filterwarnings("ignore:Attribute `prob[AB]_`")  # which skl2onnx reads
@pytest.mark.parametrize(("count", "saved"), [(2, False), (3, False), (4, False), (2, True), (3, True)])
def test_the_label_of_an_svc_overrules_its_scores(count, saved, tmp_path):
    svc = SVC(decision_function_shape="ovo").fit(POINTS, bands(count))
    assert_is_followed(saved_onnx(tmp_path, svc) if saved else svc, POINTS, svc.predict(POINTS))


@pytest.mark.parametrize(("batch", "apart"), [(32, False), (1, False), ("N", True)])
def test_onnx_with_a_fixed_batch_or_weights_in_a_second_file(batch, apart, tmp_path):
    ends = [[onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [batch, 3])] for name in "xz"]
    weights = onnx.numpy_helper.from_array(np.eye(3, dtype=np.float32), "w")
    graph = onnx.helper.make_graph([onnx.helper.make_node("MatMul", "xw", "z")], "g", *ends, [weights])
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    onnx.save(model, tmp_path / "t.onnx", save_as_external_data=apart, size_threshold=0)
    assert_is_followed(tmp_path / "t.onnx", POINTS, POINTS.argmax(axis=1))


def test_xgboost_takes_what_a_sparse_table_leaves_out_as_missing(tmp_path):
    rows = csr_matrix(RNG.integers(1, 4, (300, 3)) * (RNG.random((300, 3)) < 0.5))
    labels = (rows.toarray()[:, 0] % 3 == 0).astype(int)
    trees = xgboost.XGBClassifier(n_estimators=8, n_jobs=1).fit(rows, labels)
    assert (trees.predict(rows.toarray()) != labels).any()
    trees.save_model(tmp_path / "t.json")
    assert_is_followed(trees, rows, labels)
    assert_is_followed(tmp_path / "t.json", rows, labels)
    dump_svmlight_file(rows, labels, str(tmp_path / "t.libsvm"))
    assert "it agrees with the labels on 100" in build(tmp_path / "t.libsvm", tmp_path / "t.json").stdout


def test_a_teacher_of_dense_rows_serves_a_sparse_table():
    svc = SVC().fit(POINTS, bands(2))
    assert_is_followed(svc, csr_matrix(POINTS), svc.predict(POINTS))


@pytest.mark.parametrize("values", [[443, 22, 80, 53], ["tcp", "udp", "icmp", "gre"]])
def test_xgboost_gets_the_codes_of_its_categories(values, tmp_path):
    frame = pd.DataFrame({"a": POINTS[:, 0], "port": RNG.choice(values, len(POINTS))})
    labels, typed = frame.port.isin(values[::3]), frame.astype({"port": "category"})
    trees = xgboost.XGBClassifier(n_estimators=5, n_jobs=1, enable_categorical=True).fit(typed, labels)
    trees.save_model(tmp_path / "t.json")
    for teacher, table in ((trees, typed), (tmp_path / "t.json", typed), (tmp_path / "t.json", frame)):
        assert_is_followed(teacher, table[["port", "a"]], labels)


def test_dummies_are_matched_by_name(tmp_path):
    frame = pd.DataFrame({"colour": RNG.choice(["red", "blue"], len(POINTS)), "a": POINTS[:, 0]})
    labels = (frame.colour == "red") & (frame.a > 0)
    trees = xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(dummies := pd.get_dummies(frame), labels)
    trees.save_model(tmp_path / "t.json")
    assert_is_followed(tmp_path / "t.json", frame, trees.predict(dummies))


def test_a_classifier_gets_its_columns_in_its_own_order():
    trees = lightgbm.LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1).fit(FRAME, taught(ROWS))
    assert_is_followed(trees, FRAME[NAMES[::-1]], trees.predict(FRAME))


def test_a_clone_leaves_the_users_teacher_alone():
    teacher = LogisticRegression().fit(POINTS, bands(2))
    clone(QEDClassifier(teacher=teacher)).set_params(teacher__C=7)
    assert teacher.C == 1


def test_the_teachers_accuracy_is_about_the_labels():
    model = QEDClassifier(teacher=(teacher := linear()), random_state=0).fit(ROWS, LABELS)
    assert model.teacher_accuracy_ == teacher.score(ROWS, LABELS) < 0.6
