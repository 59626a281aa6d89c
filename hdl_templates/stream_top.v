{% import "load_port.j2" as port_of_loads with context %}
{% filter commented("//") %}{% include "about/stream_top.j2" %}{% endfilter %}
//
{% include "preamble.j2" %}

module ${name} (
    input  wire clk,
    input  wire rst,
    input  wire x_valid,
{% if load %}
${port_of_loads.declarations()}
{% endif %}
    input  wire [${row_width - 1}:0] samples,
{% if threshold %}
    input  wire signed [${threshold.width - 1}:0] threshold,
{% endif %}
    output wire y_valid,
{% if scores %}
    output wire [${scores_width - 1}:0] scores,
{% endif %}
    output wire [${net.output_width - 1}:0] y
);

{% set valid = "y_valid" if model.veto is none else "core_valid" %}
{% if name in ("row", "row_valid", valid) %}
    // A signal below happens to have the module's name.
    /* verilator lint_off VARHIDDEN */

{% endif %}
    wire row_valid${"" if model.veto is none else ", core_valid"};
    wire [${core.row_width - 1}:0] row;

{% if load %}
${port_of_loads.loader()}

{% endif %}
    ${name}_front_end front_end (
{% if load %}
        .load_shift(load_shift), .load_chain(load_chain),
{% endif %}
        .clk(clk), .rst(rst${" || !ready" if load else ""}), .x_valid(x_valid), .samples(samples), .row_valid(row_valid), .row(row)
    );

    ${name}_core core (
{% if load %}
        ${"" if core.latency else ".clk(clk), "}.load_shift(load_shift), .load_chain(load_chain),
{% endif %}
{% if core.latency %}
        .clk(clk), .rst(rst), .x_valid(row_valid), .y_valid(${valid}),
{% endif %}
        .samples(row), ${".threshold(threshold), " if threshold else ""}${".scores(scores), " if scores else ""}.y(y)
    );
{% if not core.latency %}

    assign ${valid} = row_valid;
{% endif %}
{% if model.veto is not none %}

    assign y_valid = core_valid && y != ${net.output_width}'d${model.veto};
{% endif %}

endmodule

`default_nettype wire
