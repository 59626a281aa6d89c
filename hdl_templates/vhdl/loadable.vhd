{% import "vhdl/cells.j2" as interfaces %}
{% from "vhdl/macros.j2" import component, entity %}
-- A table that a load writes: a shift register, read at the place that the index names.
--
-- It is written as Vivado infers one shift-register LUT. Elsewhere it is flip-flops and a multiplexer.
--
-- ${origin}

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

${entity(name ~ "_loadable", interfaces.loadable())}

architecture rtl of ${name}_loadable is
    ${component(name ~ "_cut", interfaces.cut())}

    signal entries : std_logic_vector(2**INPUTS - 1 downto 0) := FIRST(2**INPUTS - 1 downto 0);
    signal chosen : std_logic;
begin

    process (clk) is
    begin
        if rising_edge(clk) then
            if shift = '1' then entries <= entries(entries'high - 1 downto 0) & entry; end if;
        end if;
    end process;

    chosen <= 'X' when is_x(index) else entries(to_integer(unsigned(index)));
    u_value : ${name}_cut generic map (WIDTH => 1) port map (d(0) => chosen, q(0) => value);

end architecture;
