// The test bench of ${top}. It prints PASS, or prints FAIL and exits with an error. In this folder:
//
//     iverilog -o bench *.v ../rtl/*.v && vvp bench
//
// A line of vectors.hex is 1_<input>_<result>, where the result is ${"{scores, y}" if scores else "y"} as the model gives it.
{% if threshold %}
// The input is {threshold, ${row_port}}.
{% endif %}
{% if front_end %}
// Each line is a clock. Above its input stand x_valid and then ${"TLAST" if stream else "rst"}. The result stands in the line of
// a window's last sample, with a 1 above it, and is 0 in the others.
{% endif %}
// The leading 1 shows that the line is there and whole.
{% if load %}
// In its place, a line may have a word and then an order to the loader. Three models run in turn: the first, a
// random one, and that of model.json. Among their loads are one cut short by a reset, a damaged one, and one for
// other wiring.
{% endif %}
//
{% include "preamble.j2" %}

module ${name}_tb;

    localparam ROWS = ${rows};

    reg clk = 0;
    always #5 clk <= !clk;

    reg [${vector_bits - 1}:0] vectors [0:ROWS-1];
    initial $readmemh("vectors.hex", vectors);

    wire done;
    wire [31:0] sent, checked, wrong, first_wrong, faults;

    ${name}_check check (
        .clk(clk), .done(done),
        .sent(sent), .to_send(vectors[sent < ROWS ? sent : ROWS - 1]),
        .checked(checked), .to_check(vectors[checked < ROWS ? checked : ROWS - 1]),
        .wrong(wrong), .first_wrong(first_wrong), .faults(faults)
    );

    always @(posedge clk) if (done) begin
        $display("checked=%0d wrong=%0d first_wrong=%0d faults=%0d", checked, wrong, first_wrong, faults);
        if (checked == ROWS && wrong == 0 && faults == 0) $display("PASS");
        else $fatal(1, "FAIL");
        $finish;
    end

endmodule

`default_nettype wire
