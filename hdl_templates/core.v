{% import "load_port.j2" as port_of_loads with context %}
{% filter commented("//") %}{% include "about/core.j2" %}{% endfilter %}
//
// Lint waivers mark the bits that no result depends on.
//
{% include "preamble.j2" %}

module ${classifier} (
{% set x = "input  wire [%d:0] %s," % (row_width - 1, row_port) %}
{% if latency or load %}
    ${"input  wire clk," if latency or has_loader or "loadable" in body.cells else "input  wire clk," | partly_unused}
{% endif %}
{% if latency %}
    input  wire rst,
    input  wire x_valid,
{% endif %}
{% if load %}
${port_of_loads.declarations() if has_loader else port_of_loads.chain_declarations()}
{% endif %}
    ${x if row_port != "x" or body.reads_all_of("x") else x | partly_unused}
{% if threshold %}
{% set port = "input  wire signed [%d:0] threshold," % (threshold.width - 1) %}
    ${port if body.reads_all_of("threshold") else port | partly_unused}
{% endif %}
{% if latency %}
    output wire y_valid,
{% endif %}
{% if scores %}
    output wire [${scores_width - 1}:0] scores,
{% endif %}
    output wire [${net.output_width - 1}:0] y
);

{% if body.hides_the_name() %}
    // A signal below happens to have the module's name.
    /* verilator lint_off VARHIDDEN */

{% endif %}
{% if row_port != "x" %}
{% set x = "wire [%d:0] x = samples;" % (row_width - 1) %}
    ${x if body.reads_all_of("x") else x | partly_unused}

{% endif %}
{% if has_loader %}
${port_of_loads.loader()}

{% endif %}
{% if load and load.layout.setting_bits %}
{% set bits = load.layout.setting_bits %}
    ${("wire [%d:0] load_settings = %s;" % (bits - 1, language.part("load_chain", load.settings_lsb, bits))) | partly_unused}

{% endif %}
{% for line in body.lines %}
${"    " + line if line else ""}
{% endfor %}
{% if latency %}

{% set taken = "x_valid && ready" if has_loader else "x_valid" %}
    reg [${latency - 1}:0] stage_valid;
    always @(posedge clk)
        stage_valid <= rst ? ${latency}'d0 : ${"{stage_valid[%d:0], %s}" % (latency - 2, taken) if latency > 1 else taken};
    assign y_valid = stage_valid[${latency - 1}];
{% endif %}

endmodule

`default_nettype wire
