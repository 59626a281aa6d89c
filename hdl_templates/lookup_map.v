// A Yosys techmap rule that turns the look-up of one bit in a table into a plain multiplexer.
// The built-in rule elaborates a whole shifter for each table, which takes many times as long.

(* techmap_celltype = "$shiftx" *)
module lookup (A, B, Y);

    parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;

    input  [A_WIDTH-1:0] A;
    input  [B_WIDTH-1:0] B;
    output [Y_WIDTH-1:0] Y;

    generate
        if (Y_WIDTH == 1 && !B_SIGNED && B_WIDTH <= 6 && A_WIDTH == 1 << B_WIDTH)
            \$bmux #(.WIDTH(1), .S_WIDTH(B_WIDTH)) _TECHMAP_REPLACE_ (.A(A), .S(B), .Y(Y));
        else
            wire _TECHMAP_FAIL_ = 1;
    endgenerate

endmodule
