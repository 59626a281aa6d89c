import re
from html.parser import HTMLParser

import numpy as np
import pytest
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from qednet.backends.hdl.design import design_files
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.ports import Ports
from qednet.bounds.certificate import certify
from qednet.flow.report import regions
from qednet.flow.report.facts import Facts, occupancy_bands
from qednet.flow.report.network import MOST_NODES, draw_network
from qednet.flow.report.page import report_html
from qednet.flow.report.ports import core_ports
from qednet.learn.tally import Tally
from qednet.model import Column, Columns, Direct, Evidence, Expert, Model, Net, Term, Unit, Vote, oracle
from tests.random_nets import SHAPES, as_model, random_net, rows_for

SECTIONS = {"certificate", "confusion", "network", "regions", "area", "occupancy", "features", "ports"}
HOSTILE = "\"'></title></svg><script>alert(1)</script>{{7*7}}&lt;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.open = [], [], "", []
        self.feed(html)
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag != "meta":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, text):
        self.text += text


def with_rows(model, count=300):
    net, rng = model.net, np.random.default_rng(0)
    codes = rng.integers([field.max_code + 1 for field in net.fields], size=(count, len(net.fields)))
    rows = rows_for(net, codes) if net.fields else np.zeros((count, 1))
    y = np.where(rng.random(count) < 0.2, rng.integers(net.n_classes, size=count), oracle.predict(net, rows))
    counts = Tally(model).add(rows, y).results().confusion
    return replace(model, evidence=Evidence(training=counts)), rows, y


def render(model, rows, y):
    ports = Ports(model, HardwareOptions("core"))
    return report_html(model, ports.manifest(), rows, y, ports.area())


NETS = {
    **{shape: random_net(1, shape, field_bits=[4, 3, 5, 8]) for shape in SHAPES},
    "one feature": random_net(0, "dense", field_bits=[8]),
    "one bit": random_net(0, "dense", field_bits=[1]),
    "26 classes": random_net(0, "dense", n_classes=26),
    "200 classes": random_net(0, "sparse", n_units=30, n_classes=200),
    "wide committee": random_net(0, "vote", field_bits=[2] * 200, n_units=100, n_experts=40),
    "constant": Net(2, 4, (), (), (Expert((), (1,)),), Direct()),
    "one class": Net(1, 4, (), (), (Expert((), (0,)),), Direct()),
    "no experts": Net(2, 4, (), (), (), Vote((), (0, 1), (0, 1))),
}


def model_of(net):
    return as_model(net) if net.fields else Model(tuple(range(net.n_classes)), Columns.numeric(1), net)


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize("name", NETS)
def test_every_shape_gives_a_whole_offline_page(name):
    model, rows, y = with_rows(model_of(NETS[name]))
    html = render(model, rows, y)
    page = Page(html)
    assert {value for key, value in page.attributes if key == "id"} == SECTIONS
    assert all(value.startswith("#") for key, value in page.attributes if key in ("href", "src"))
    assert "url(" not in html and "script" not in page.tags
    assert certify(model).sentence() in page.text
    assert not re.search(r"\b(nan|inf|None)\b", html)
    assert len(html) < 400_000


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_handful_of_rows_is_enough(count):
    assert "nan" not in render(*with_rows(model_of(NETS["dense"]), count))


def test_the_page_is_the_same_on_every_run():
    built = with_rows(model_of(NETS["wide committee"]), 2500)
    with threadpool_limits(1):
        first = render(*built)
    with threadpool_limits(2):
        assert render(*built) == first


@pytest.mark.parametrize("field_bits, n_classes", [([4, 4], 3), ([4] * 4, 40)])
def test_labels_and_column_names_stay_text(field_bits, n_classes):
    def page(text):
        net = random_net(1, "dense", field_bits=field_bits, n_classes=n_classes)
        inputs = tuple(Column(f"{text}{i}", i, category=text) for i in range(len(field_bits) + 1))
        classes = tuple(f"{text}{i}" for i in range(n_classes))
        return Page(render(*with_rows(Model(classes, Columns(inputs, len(inputs)), net))))

    for text in (HOSTILE, "<b>"):
        hostile, plain = page(text), page("a" * len(text))
        assert hostile.tags == plain.tags
        assert [key for key, _ in hostile.attributes] == [key for key, _ in plain.attributes]
        assert ("title", f"{text}1") in hostile.attributes


@pytest.mark.parametrize("field_bits", [[3], [3, 3]])
def test_with_few_features_each_dot_lies_on_the_models_answer(field_bits):
    net = random_net(5, "dense", field_bits=field_bits, n_units=8, n_classes=5)
    codes = np.random.default_rng(0).integers(8, size=(200, len(field_bits)))
    drawn = regions.draw_regions(as_model(net), codes, oracle.classify(net, codes))
    painted = np.full((regions.HEIGHT, regions.WIDTH), -1)
    for index, path in drawn.paths.items():
        for left, top, length in np.array(re.findall(r"M(\d+) (\d+)h(\d+)", path), int) * drawn.pixel:
            painted[top : top + drawn.pixel, left : left + length] = index
    assert len(drawn.paths) > 1 and len(drawn.dots) == 200 and painted.min() >= 0
    for across, down, index in drawn.dots + drawn.captions:
        assert painted[int(down), int(across)] == index


def test_the_slice_shows_classes_that_one_direction_parts():
    rng = np.random.default_rng(0)
    net = random_net(0, "dense", field_bits=[8] * 6, n_units=1, n_classes=2)
    codes = rng.integers(256, size=(1000, 6))
    unit = Unit(tuple(Term(i, (-1) ** i) for i in range(6)), 0)
    net = replace(net, q_layer=(unit,), experts=(Expert((0,), (0, 1)),))
    assert regions.draw_regions(as_model(net), codes, oracle.classify(net, codes)).agreement > 0.95


def test_a_large_network_is_shown_by_a_connected_part():
    diagram = draw_network(as_model(NETS["wide committee"]))
    assert max(len(layer.labels) for layer in diagram.layers) == MOST_NODES
    for layer in (0, 1):
        wired = {wire.start for wire in diagram.wires if wire.layer == layer}
        assert wired == set(diagram.heights[layer].values())


def test_Facts_a_known_confusion_matrix():
    model = as_model(random_net(0, "vote", n_classes=3))
    evidence = Evidence(holdout=((6, 2, 0), (1, 1, 0), (0, 0, 0)), holdout_unknown=2)
    measured = Facts(replace(model, evidence=evidence)).measured
    assert (measured.errors, measured.samples) == (5, 12)
    assert measured.recalls == [0.75, 0.5, None]
    assert measured.precisions == [6 / 7, 1 / 3, None]
    assert measured.weakest_first() == [1, 0, 2]
    assert measured.commonest_mistakes(5) == [(0, 1, 2), (1, 0, 1)]


def test_cells_fall_into_bands():
    bands = occupancy_bands(np.array([0, 0, 1, 2, 9, 10, 78]))
    assert [(band.cells, band.row_share) for band in bands] == [(2, 0), (1, 0.01), (2, 0.11), (2, 0.88)]


@pytest.mark.parametrize("options", [{}, {"pipeline": 2, "scores": True}])
def test_the_port_map_is_the_verilogs(options):
    model, hardware = model_of(NETS["vote"]), HardwareOptions("core", **options)
    header = design_files(model, hardware)["rtl/core.v"].split("module core (")[1].split(");")[0]
    declared = re.findall(r"(in|out)put +wire (?:\[(\d+):0\] )?(\w+)", header)
    ports = core_ports(Facts(model), Ports(model, hardware).manifest())
    assert {port[:3] for port in ports} == {(name, way, int(top or 0) + 1) for way, top, name in declared}
