// A table that a load writes: a shift register, read at the place that the index names.
//
// On Xilinx chips, synthesis makes it one shift-register LUT. Elsewhere it is flip-flops and a multiplexer.
//
{% include "preamble.j2" %}

module ${name}_loadable #(
    parameter INPUTS = 1,
    parameter [31:0] FIRST = 32'd0  // what it powers up with
) (
    input  wire              clk,
    input  wire              shift,
    input  wire              entry,
    input  wire [INPUTS-1:0] index,
    output wire              value
);

    localparam SIZE = 1 << INPUTS;

    reg [SIZE-1:0] entries = FIRST[SIZE-1:0];

    always @(posedge clk) if (shift) entries <= {entries[SIZE-2:0], entry};
    ${name}_cut #(.WIDTH(1)) value_cut (.d(entries[index]), .q(value));

endmodule

`default_nettype wire
