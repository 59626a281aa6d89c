// A plain wire that synthesis does not look through.
//
// qednet has already split the logic into functions of one LUT each. Left to itself, a mapper merges them
// across nodes to save a level of logic, and spends many more LUTs. Keeping this module whole makes it map
// each node as written. It holds no logic, so a tool that ignores the attribute builds the same function.

`default_nettype none

(* keep_hierarchy = "yes" *)
module ${name}_cut #(
    parameter WIDTH = 1
) (
    input  wire [WIDTH-1:0] d,
    output wire [WIDTH-1:0] q
);

    assign q = d;

endmodule

`default_nettype wire
