import shutil

import pytest

from qednet._support.errors import QedError
from qednet.verify.toolchain.sources import read_rtl
from tests.hdl_tools import qed, replace_in, write
from tests.random_nets import random_net

NET = random_net(4, "vote")


@pytest.fixture
def exported(tmp_path):
    qed("export", write(tmp_path / "built", NET) / "model.json", "-o", tmp_path / "out", "--name", "net")
    return tmp_path / "out"


@pytest.mark.parametrize("command", ["prove", "sim", "synth"])
@pytest.mark.parametrize(("language", "suffix"), [("verilog", "v"), ("vhdl", "vhd")])
def test_a_second_definition_is_an_error(tmp_path, language, suffix, command):
    rtl = write(tmp_path, NET, language=language) / "rtl"
    shutil.copy(rtl / f"net.{suffix}", rtl / f"net_old.{suffix}")
    result = qed(command, tmp_path)
    assert result.exit_code and "defined twice" in result.stderr and f"net_old.{suffix}" in result.stderr


def test_the_files_are_those_that_the_core_lists(exported):
    listed = set(read_rtl(exported))
    assert listed == {f"rtl/{path.name}" for path in exported.glob("rtl/*")}
    (exported / "rtl/mine.v").write_text("module mine (input a); endmodule // module net")
    assert set(read_rtl(exported)) == listed
    replace_in(exported / "net.core", '- "rtl/net.v"', '- "rtl/net.v"\n      - rtl/mine.v')
    assert set(read_rtl(exported)) == listed | {"rtl/mine.v"}


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("rtl/gone.v", "missing"),
        ("../net.v", "within the folder"),
        ("a? (rtl/net.v)", "condition"),
        ('"', "cannot read"),
    ],
)
def test_a_list_that_cannot_be_followed_is_an_error(exported, new, cause):
    replace_in(exported / "net.core", "rtl/net.v", new)
    with pytest.raises(QedError, match=cause):
        read_rtl(exported)
