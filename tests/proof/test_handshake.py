"""Proves the stream wrapper's handshake by induction, for any pattern of stalls and resets."""

import pytest

from qednet.backends.hdl.design import HardwareOptions, rtl_files
from qednet.verify.toolchain.tools import ToolFailed, workspace
from tests.hdl_tools import need
from tests.random_nets import as_model, random_net

NET = random_net(0, "dense", field_bits=[6, 6], n_units=2, n_classes=2)

# A stand-in for the core, whose own proof says that it answers `latency` clocks later. Any answer may come.
CORE = """
module net (input clk, rst, x_valid, input [11:0] x, output y_valid, y, output [{latency}-1:0] busy);
    reg [{latency}-1:0] valid, answers;
    always @(posedge clk) valid <= rst ? 0 : {{valid, x_valid}};
    always @(posedge clk) answers <= {{answers, x[0]}};
    assign y_valid = valid[{latency}-1], y = answers[{latency}-1], busy = valid;
endmodule
"""
# Rows are numbered as they come in. One of them, which the prover chooses, is followed to the output.
PROPERTIES = """
    reg was_reset = 0, was_stalled = 0;
    reg [8:0] offered;
    reg [QUEUE_BITS:0] accepted, delivered, watched;
    reg watched_last;
    wire [QUEUE_BITS:0] owed = accepted - delivered, ready = filled - sent, ahead = watched - delivered;
    wire [QUEUE_BITS:0] in_core = {in_core};
    always @(posedge axis_aclk) begin
        if (!aresetn) was_reset <= 1;
        was_stalled <= m_axis_tvalid && !m_axis_tready;
        offered <= {{m_axis_tlast, m_axis_tdata}};
        accepted <= aresetn ? accepted + row_ends : 0;
        delivered <= aresetn ? delivered + (m_axis_tvalid && m_axis_tready) : 0;
        watched <= watched;
        if (row_ends && accepted == watched) watched_last <= s_axis_tlast;
    end
    always @* if (was_reset) begin
        assert (booked == accepted && sent == delivered);
        // No row is lost or invented: each that is owed is in the core, or else waits in the queue.
        assert (owed <= PLACES && ready <= owed && owed == ready + in_core);
        if (ahead < owed) assert (lasts[watched[QUEUE_BITS-1:0]] == watched_last);
        if (aresetn) begin
            assert (m_axis_tvalid == (ready != 0));
            assert (s_axis_tready == (owed != PLACES));
            if (m_axis_tvalid && ahead == 0) assert (m_axis_tlast == watched_last);
            if (was_stalled) assert (m_axis_tvalid && offered == {{m_axis_tlast, m_axis_tdata}});
        end else assert (!m_axis_tvalid && !s_axis_tready);
    end
endmodule
"""


def prove_handshake(logs, latency, bus_width, edit=("", "")):
    need("yosys")
    options = HardwareOptions(pipeline=latency, interface="axis", bus_width=bus_width)
    files = rtl_files(as_model(NET), options)
    in_core = " + ".join(["row_valid", *(f"busy[{stage}]" for stage in range(latency))])
    wrapper = files["rtl/net_axis.v"].replace("endmodule", PROPERTIES.format(in_core=in_core))
    assert edit[0] in wrapper
    if latency:
        files = {"rtl/net.v": CORE.format(latency=latency)}
        wrapper = wrapper.replace(
            "net classifier (", f"wire [{latency - 1}:0] busy;\nnet classifier (.busy(busy),"
        )
    files["rtl/net_axis.v"] = wrapper.replace(*edit)
    script = [
        f"read_verilog -formal {' '.join(files)}",
        "hierarchy -top net_axis",
        "proc",
        "setattr -mod -unset keep_hierarchy",
        "flatten",
        "memory",
        "opt_clean",
        "async2sync",
        "dffunmap",
        "sat -verify -tempinduct -maxsteps 3 -prove-asserts",
    ]
    with workspace(logs) as work:
        work.put(files)
        return work.yosys("handshake", script)


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize(("latency", "bus_width"), [(0, 16), (1, 8), (3, 8), (6, 16)])
def test_the_handshake_holds_for_ever(tmp_path, latency, bus_width):
    assert "Induction step proven: SUCCESS" in prove_handshake(tmp_path, latency, bus_width)


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize(
    "edit",
    [
        ("aresetn && !full", "aresetn"),
        ("if (m_axis_tvalid && m_axis_tready) sent", "if (m_axis_tvalid) sent"),
        ("if (!full) lasts", "lasts"),
        ("filled <= 0;", ""),
    ],
    ids=lambda edit: edit[0],
)
def test_a_broken_handshake_is_not_proved(tmp_path, edit):
    with pytest.raises(ToolFailed, match="proof did fail"):
        prove_handshake(tmp_path, 1, 8, edit)
