{% import "vhdl/cells.j2" as interfaces %}
{% from "vhdl/macros.j2" import component, entity, port_clause %}
{% macro is_high(control) %}${control}${"(0)" if control in machine.graph.outputs else ""} = '1'{% endmacro %}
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

    -- Each clear is high in reset${", and so is each enable" if machine.clear_needs_enable else ""}.
    process (clk) is
    begin
        if rising_edge(clk) then
{% for r in machine.registers %}
{% set cleared = "if %s then %s <= %s;" % (is_high(r.clear), r.name, r.initial | bit_string(r.width)) %}
{% if not r.enable %}
            ${cleared} else ${r.name} <= ${r.data}; end if;
{% elif machine.clear_needs_enable %}
            if ${is_high(r.enable)} then
                ${cleared} else ${r.name} <= ${r.data}; end if;
            end if;
{% else %}
            ${cleared} elsif ${is_high(r.enable)} then ${r.name} <= ${r.data}; end if;
{% endif %}
{% endfor %}
        end if;
    end process;

    row_valid <= window_valid(0);
{% for r in machine.features %}
    ${language.part("row", core.model.net.port_lsbs[loop.index0], r.width)} <= ${r.name};
{% endfor %}

end architecture;
