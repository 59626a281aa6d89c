{% import "vhdl/load_port.j2" as port_of_loads with context %}
{% import "vhdl/cells.j2" as interfaces %}
{% from "vhdl/macros.j2" import component, entity, port_clause %}
{% filter commented("--") %}{% include "about/core.j2" %}{% endfilter %}
--
-- ${origin}

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

${entity(classifier, port_clause(classifier_pins))}

architecture rtl of ${classifier} is

{% for cell in body.components | sort %}
    ${component(name ~ "_" ~ cell, interfaces[cell]())}

{% endfor %}
{% include "vhdl/look_up.j2" %}
{% if "packed" in body.functions %}
    -- The weights side by side, in two's complement, with the leftmost in the high bits.
    function packed(weight_list : integer_vector; weight_width : positive) return signed is
        alias weight_of : integer_vector(weight_list'length - 1 downto 0) is weight_list;
        variable weight_bits : signed(weight_list'length * weight_width - 1 downto 0);
    begin
        for i in weight_of'range loop
            weight_bits((i + 1) * weight_width - 1 downto i * weight_width) := to_signed(weight_of(i), weight_width);
        end loop;
        return weight_bits;
    end function;

{% endif %}
{% if row_port != "x" %}
    alias x is samples;

{% endif %}
{% if has_loader %}
${port_of_loads.loader_declarations()}
{% endif %}
{% if load and load.layout.setting_bits %}
    signal load_settings : ${load.layout.setting_bits | vector};
{% endif %}
{% for line in body.declarations %}
    ${line}
{% endfor %}
{% if latency %}
    signal stage_valid : ${latency | vector};
{% endif %}

begin

{% if has_loader %}
${port_of_loads.loader()}

{% endif %}
{% if load and load.layout.setting_bits %}
    load_settings <= ${language.part("load_chain", load.settings_lsb, load.layout.setting_bits)};

{% endif %}
{% for line in body.lines %}
${"    " + line if line else ""}
{% endfor %}
{% if latency %}

    process (clk) is
    begin
        if rising_edge(clk) then
            if rst = '1' then
                stage_valid <= (others => '0');
            else
{% set taken = "(x_valid and ready)" if has_loader else "x_valid" %}
                ${"stage_valid <= stage_valid(%d downto 0) &" % (latency - 2) if latency > 1 else "stage_valid(0) <="} ${taken};
            end if;
        end if;
    end process;

    y_valid <= stage_valid(${latency - 1});
{% endif %}

end architecture;
