// A counterexample written by qednet: an input on which ${module} differs from its model.
//
// To see the difference, in the design's folder:
//
//     iverilog -s ${name}_counterexample -o logs/replay logs/${file} rtl/*.v && vvp logs/replay

`timescale 1ns / 1ps
`default_nettype none

module ${name}_counterexample;

{% for port, width in inputs.items() %}
    reg [${width - 1}:0] ${port} = 0;
{% endfor %}
{% for port, width in outputs.items() %}
    wire [${width - 1}:0] ${port};
{% endfor %}

    ${module} classifier (
{% for port in (inputs | list) + (outputs | list) %}
        .${port}(${port})${"" if loop.last else ","}
{% endfor %}
    );

{% if words %}
    task send(input [31:0] word);
        repeat (32) begin
            {load, load_valid, load_bit, word} = {2'b11, word, 1'b0};
            #1 clk = 1;
            #1 clk = 0;
        end
    endtask

{% endif %}
    initial begin
{% if words %}
        // The model is loaded first.
        repeat (2) #1 clk = !clk;
{% for some in words | batch(5) %}
       {% for word in some %} send(32'h${"%08x" | format(word)});{% endfor +%}
{% endfor %}
        {load, load_valid} = 2'b00;
        repeat (4) #1 clk = !clk;

{% endif %}
{% for values in trace.clocks %}
{% if loop.index0 == trace.row_clock and loop.length > 1 %}
        // This is the row whose answer is due at the end.
{% endif %}
{% for port, value in values.items() %}
{% for low in range(0, inputs[port], 256) %}
{% set width = [256, inputs[port] - low] | min %}
        ${port}[${low + width - 1}:${low}] = ${width}'h${"%x" | format(value // 2 ** low % 2 ** width)};
{% endfor %}
{% endfor %}
{% if not loop.last %}
        #1 clk = 1;
        #1 clk = 0;

{% endif %}
{% endfor %}
        #1;
{% for port, value in trace.expected.items() %}
{% set due = "%d'h%x" % (outputs[port], value) %}
        if (${port} !== ${due}) $display("FAIL: ${port} is 'h%h, and the model gives ${due}", ${port});
        else $display("${port} is right");
{% endfor %}
        $finish;
    end

endmodule

`default_nettype wire
