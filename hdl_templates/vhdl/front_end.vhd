{% import "vhdl/cells.j2" as interfaces %}
{% from "vhdl/macros.j2" import component, entity, port_clause %}
{% filter commented("--") %}{% include "about/front_end.j2" %}{% endfilter %}
--
-- ${origin}

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

${entity(name ~ "_front_end", port_clause(front_end_pins))}

architecture rtl of ${name}_front_end is

{% for cell in body.components | sort %}
    ${component(name ~ "_" ~ cell, interfaces[cell]())}

{% endfor %}
{% include "vhdl/look_up.j2" %}
{% for r in machine.registers %}
    signal ${r.name} : ${r.width | vector};  -- ${r.note}
{% endfor %}

{% for port, output in machine.graph.outputs.items() %}
    signal ${port} : ${output.width | vector};
{% endfor %}

{% for line in body.declarations %}
    ${line}
{% endfor %}

begin

{% for line in body.lines %}
${"    " + line if line else ""}
{% endfor %}

    -- Each enable and each clear is high in reset.
    process (clk) is
    begin
        if rising_edge(clk) then
{% for r in machine.registers %}
{% set load = "if %s = '1' then %s <= %s; else %s <= %s; end if;" % (
    r.clear if r.clear == "rst" else r.clear ~ "(0)", r.name, r.initial | bit_string(r.width), r.name, r.data
) %}
{% if r.enable %}
            if ${r.enable}(0) = '1' then
                ${load}
            end if;
{% else %}
            ${load}
{% endif %}
{% endfor %}
        end if;
    end process;

    row_valid <= window_valid(0);
{% for r in machine.features %}
    ${language.part("row", core.model.net.port_lsbs[loop.index0], r.width)} <= ${r.name};
{% endfor %}

end architecture;
