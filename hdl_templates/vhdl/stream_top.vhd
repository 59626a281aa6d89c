{% import "vhdl/load_port.j2" as port_of_loads with context %}
{% from "vhdl/macros.j2" import component, entity, instance, port_clause %}
{% filter commented("--") %}{% include "about/stream_top.j2" %}{% endfilter %}
--
-- ${origin}

library ieee;
use ieee.std_logic_1164.all;

${entity(name, port_clause(classifier_pins))}

architecture rtl of ${name} is

    ${component(name ~ "_front_end", port_clause(front_end_pins))}

    ${component(core.classifier, port_clause(core.classifier_pins))}

{% if load %}
${port_of_loads.loader_declarations()}
    signal load_restart : std_logic;
{% endif %}
    signal row_valid : std_logic;
    signal row : ${core.row_width | vector};
{% set inner = {} if model.veto is none else {"y_valid": "core_valid", "y": "core_y"} %}
{% if inner %}
    signal core_valid : std_logic;
    signal core_y : ${net.output_width | vector};
{% endif %}

begin

{% if load %}
${port_of_loads.loader()}
    load_restart <= rst or not ready;

{% endif %}
    ${instance("u_front_end", name ~ "_front_end", front_end_pins, {"rst": "load_restart"} if load else {})}

    ${instance("u_core", core.classifier, core.classifier_pins, dict(inner, x_valid="row_valid", samples="row"))}
{% if not core.latency %}

    ${inner.get("y_valid", "y_valid")} <= row_valid;
{% endif %}
{% if inner %}

    y <= core_y;
    y_valid <= core_valid and (
{%- for place in range(net.output_width) %}${"not " if model.veto // 2 ** place % 2 else ""}core_y(${place})${"" if loop.last else " or "}{% endfor -%}
    );
{% endif %}

end architecture;
