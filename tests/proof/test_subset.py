"""Only source that simulation and synthesis read alike is proved."""

# ruff: noqa: E501

import re
import shutil
from pathlib import Path

import pytest

from qednet.verify.toolchain.proving import prove
from qednet.verify.toolchain.simulation import simulate
from tests.hdl_tools import need, replace_in, write
from tests.proof.edits import DESIGNS, NET, outcomes


@pytest.fixture(scope="module")
def designs(tmp_path_factory):
    need("yosys", "iverilog", "ghdl")
    return {
        language: write(tmp_path_factory.mktemp(language), NET, language=language, pipeline=1)
        for language in ("verilog", "vhdl")
    }


def with_code(designs, folder, code, declarations=None):
    """The answer now passes through `code`, from `a` to `y`. Returns where the code lies."""
    is_vhdl = declarations is not None
    shutil.copytree(designs["vhdl" if is_vhdl else "verilog"], folder, dirs_exist_ok=True)
    [core] = folder.glob("rtl/net.v*")
    if is_vhdl:
        need("ghdl")
        replace_in(core, " y <= ", " a <= ")
        replace_in(
            core, "\nbegin\n", f"\nsignal a, t : std_logic_vector(1 downto 0); {declarations} begin {code}\n"
        )
    else:
        replace_in(core, "assign y =", "wire [1:0] a =")
        replace_in(core, "endmodule", f"reg [1:0] r, t; {code}\nendmodule")
    return f"rtl/{core.name}, line {core.read_text().split(code)[0].count(chr(10)) + 1}"


REFUSED = [
    ("always @(posedge clk) r = a; assign y = r;", None, "race"),
    ("always @* begin r = t; t = a; end assign y = r;", None, "'t' is read where"),
    ("always @* begin if (x[0]) t = a; r = t; end assign y = r;", None, "'t' is read where"),
    ("always @* r <= a; assign y = r;", None, "'<='"),
    ("always @(x) r = a; assign y = r;", None, "sensitivity"),
    ("always @* r = 0; assign y = a | r;", None, "never run"),
    ("always @* if (1) r = 0; else r = a; assign y = a | r;", None, "never run"),
    ("always @* r = a; always @* if (0) r = ~a; assign y = r;", None, "elsewhere"),
    ("function [1:0] f(input b); f = a; endfunction assign y = f(0);", None, "a function reads 'a'"),
    ("function [1:0] f(input [1:0] b); if (b) f = b; endfunction assign y = f(a);", None, "every path"),
    ("assign r = a; assign y = r;", None, "not a wire"),
    ("assign y = b; wire [1:0] b = a;", None, "not declared"),
    ("always @* r = x << 9 >> 40; assign y = a | r;", None, "never run"),
    ("localparam K = 2'd3 + 2'd1; assign y = a + (K >> 2);", None, "different widths"),
    ("assign y = {a + 0};", None, "needs a size"),
    ("y <= a; t <= std_logic_vector(shift_left(unsigned(a), to_integer(unsigned(x & x & x & x))));", "", "fit an integer"),
    ("assign #20 y = a;", None, "'#'"),
    ("assign y = a; initial $finish;", None, "'initial'"),
    ("assign y = a | 1'bx & 1'b0;", None, "1'bx"),
    ("assign y = a; /* synopsys translate_off */ assign y = 0; // synopsys translate_on", None, "orders"),
    ("(* full_case *) assign y = a;", None, "full_case"),
    ("assign y = a; `define A", None, "`define"),
    ("assign y = a; wire u; wire [1:0] b = {u, u}; assign y = b;", None, "Yosys warns"),
    ("y <= a; process (rst) begin if rising_edge(clk) then t <= a; end if; end process;", "", "the clock"),
    ("process (x) begin y <= a; end process;", "", "sensitivity"),
    ("process (all) variable v : std_logic; begin y <= a(1) & v; v := a(0); end process;", "", "'v' is read"),
    ("y <= a; process (all) begin if false then y <= t; end if; end process;", "", "elsewhere"),
    ("y <= a; -- pragma translate_off\ny <= t;\n-- pragma translate_on", "", "orders"),
    ("y <= a; -- synthesis translate_off\ny <= t;\n-- synthesis translate_on", "", "translate_off"),
    ("y <= a after 30 ns;", "", "'after'"),
    ("y <= a when x(0) /= 'H' else a;", "", "'h'"),
    ("y <= a when unsigned(a) /= 7 else not a;", "", "may not fit"),
    ("y <= a; n <= to_integer(unsigned(x));", "signal n : natural range 0 to 3;", "only a constant"),
    ("y <= a; t(0) <= a(to_integer(unsigned(x)));", "", "must be constant"),
    ("y <= a; c <= clk; process (c) begin if rising_edge(c) then t <= a; end if; end process;", "signal c : std_logic;", "port clk"),
    ("y <= a or (t and \"00\");", "", "never assigned"),
]  # fmt: skip


@pytest.mark.parametrize(("code", "declarations", "cause"), REFUSED)
def test_code_outside_the_subset_is_undecided_with_its_line(designs, tmp_path, code, declarations, cause):
    place = with_code(designs, tmp_path, code, declarations)
    proof = prove(tmp_path)
    assert proof.verdict == "undecided" and cause in proof.cause, proof
    assert re.match(r"rtl/net\.v, line \d+:" if "Yosys" in cause else place + r"\b", proof.cause), proof


HARMLESS = [
    ("always @(*) begin t = ~a; r = ~t; end assign y = r; // synthesis keeps this", None),
    ("always @(a or x) if (x[0]) begin if (x[1]) r = a; else r = a + 2'd0; end else r = a; assign y = r;", None),
    ("always @* case (a) 0: r = 0; 1, 2: r = a; default: r = 2'b11; endcase assign y = r;", None),
    ("integer i; always @* for (i = 0; i < 2; i = i + 1) r[i] = a[i]; (* keep *) wire [1:0] k = r; assign y = k;", None),
    ("localparam A = 1, B = A + A; assign y = {a[B-1] == 1, a[0]};", None),
    ("genvar g; generate for (g = 0; g < 2; g = g + 1) begin : b assign y[g] = a[g]; end endgenerate", None),
    ("function [1:0] f; input [1:0] b; f = ~b; endfunction assign y = f(f(a));", None),
    ("reg [3:0] n = 0; always @(posedge clk) if (rst) n <= 0; else if (x_valid) n <= n + 1; assign y = a;", None),
    ("process (a, t) variable v : std_logic_vector(1 downto 0); begin v := not a; y <= not v; end process;", ""),
    ("y <= \"10\" when unsigned(a) = 2 else a;", ""),
    ("g : for i in y'range generate y(i) <= a(i); end generate;", ""),
    ("y <= t(1) & t(0); t <= a;", ""),
    ("y <= std_logic_vector(resize(signed(w), 2)); w <= a(1) & x(0) & a(0);", "signal w : std_logic_vector(2 downto 0);"),
    ("y <= a; process (clk) begin if clk'event and clk = '1' then if rst = '1' then n <= x\"0\"; elsif n /= 9 then n <= n + 1; end if; end if; end process;", "signal n : unsigned(3 downto 0);"),
]  # fmt: skip


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize(("code", "declarations"), HARMLESS)
def test_harmless_edits_are_proved(designs, tmp_path, code, declarations):
    with_code(designs, tmp_path, code, declarations)
    assert (proof := prove(tmp_path)).proved, proof
    assert simulate(tmp_path).passed


@pytest.mark.parametrize(
    ("code", "declarations"),
    [
        # The logic cancels the register, but a simulator starts it at x, and keeps it there.
        ("always @(posedge clk) r <= ~r; assign y = a ^ (r ^ r);", None),
        # `resize` keeps the sign bit, which GHDL's translation drops.
        ("y <= std_logic_vector(resize(x(0) & signed(a), 2));", ""),
        # GHDL's translation takes this constant for 0.
        (
            'y <= a xor w(63 downto 62); w <= (w\'range => x(0)) and x"8000000000000000";',
            "signal w : std_logic_vector(63 downto 0);",
        ),
    ],
)
def test_what_only_a_simulator_gets_wrong_is_not_proved(designs, tmp_path, code, declarations):
    with_code(designs, tmp_path, code, declarations)
    assert not simulate(tmp_path).passed and not prove(tmp_path).proved


def test_windows_line_ends_and_any_comment_change_nothing(designs, tmp_path):
    with_code(designs, tmp_path, 'assign y = a; // größer `ifdef #1 initial\n// "synthesis_time_ms"')
    for path in tmp_path.glob("rtl/*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert prove(tmp_path).proved
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert "byte-order mark" in prove(tmp_path).cause


@pytest.mark.parametrize("name", ["built", "exported"])
def test_a_released_folder_is_proved(tmp_path, name):
    need("yosys")
    assert prove(
        shutil.copytree(Path(__file__).parents[1] / "fixtures/output0.1" / name, tmp_path / name)
    ).proved


@pytest.mark.slow
@pytest.mark.parametrize("language", ["verilog", "vhdl"])
@pytest.mark.parametrize("design", DESIGNS)
def test_no_random_edit_is_falsely_proved(tmp_path, design, language):
    need("yosys", "iverilog", "ghdl")
    found = list(outcomes(tmp_path, design, language, 40, seed=0))
    assert [edit for verdict, edit in found if verdict == "falsely proved"] == []
    assert {"proved", "undecided"} <= {verdict for verdict, _ in found}
