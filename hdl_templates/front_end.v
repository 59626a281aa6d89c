{% import "load_port.j2" as port_of_loads with context %}
{% filter commented("//") %}{% include "about/front_end.j2" %}{% endfilter %}
//
// Lint waivers mark the bits that no result depends on.
//
{% include "preamble.j2" %}

module ${name}_front_end (
    input  wire clk,
    input  wire rst,
    input  wire x_valid,
{% set port = "input  wire [%d:0] samples," % (row_width - 1) %}
    ${port if body.reads_all_of("samples") else port | partly_unused}
{% if load %}
${port_of_loads.chain_declarations()}
{% endif %}
    output wire row_valid,
    output wire [${core.row_width - 1}:0] row
);

{% if body.hides_the_name() or name in machine.graph.inputs or name in ("row", "row_valid") %}
    // A signal below happens to have the design's name.
    /* verilator lint_off VARHIDDEN */

{% endif %}
{% for r in machine.registers %}
{% set line = "reg [%d:0] %s;" % (r.width - 1, r.name) %}
{% set is_read = r in machine.features or r.name == "window_valid" or body.reads_all_of(r.name) %}
    ${(line if is_read else line | partly_unused).ljust(26)}  // ${r.note}
{% endfor %}

{% for port, output in machine.graph.outputs.items() %}
    wire [${output.width - 1}:0] ${port};
{% endfor %}

{% for line in body.lines %}
${"    " + line if line else ""}
{% endfor %}

    // Each clear is high in reset${", and so is each enable" if machine.clear_needs_enable else ""}.
    always @(posedge clk) begin
{% for r in machine.registers %}
{% if r.enable and not machine.clear_needs_enable %}
        if (${r.clear}) ${r.name} <= ${r.width}'d${r.initial}; else if (${r.enable}) ${r.name} <= ${r.data};
{% else %}
        ${"if (%s) " % r.enable if r.enable else ""}${r.name} <= ${r.clear} ? ${r.width}'d${r.initial} : ${r.data};
{% endif %}
{% endfor %}
    end

    assign row_valid = window_valid;
    assign row = {
{% for names in machine.features | map(attribute="name") | reverse | batch(8) %}
        ${names | join(", ")}${"" if loop.last else ","}
{% endfor %}
    };

endmodule

`default_nettype wire
