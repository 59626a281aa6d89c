// The test bench of ${top}. It prints PASS, or prints FAIL and exits with an error. In this folder:
//
//     iverilog -o bench *.v ../rtl/*.v && vvp bench

`default_nettype none

module ${name}_tb;

    localparam ROWS = ${rows};

    reg clk = 0;
    always #5 clk <= !clk;

    wire done;
    wire [31:0] checked, wrong, first_wrong, faults;

    ${name}_check check (
        .clk(clk), .done(done), .checked(checked), .wrong(wrong), .first_wrong(first_wrong), .faults(faults)
    );

    always @(posedge clk) if (done) begin
        $display("checked=%0d wrong=%0d first_wrong=%0d faults=%0d", checked, wrong, first_wrong, faults);
        if (checked == ROWS && wrong == 0 && faults == 0) $display("PASS");
        else $fatal(1, "FAIL");
        $finish;
    end

endmodule

`default_nettype wire
