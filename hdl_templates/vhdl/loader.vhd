{% import "vhdl/cells.j2" as interfaces %}
{% from "vhdl/macros.j2" import component, entity, port_clause %}
{% set layout = load.layout %}
{% set place_bits = (layout.column_bits - 1).bit_length() %}
{% filter commented("--") %}{% include "about/loader.j2" %}{% endfilter %}
--
-- ${origin}

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

${entity(name ~ "_loader", port_clause(loader_pins))}

architecture rtl of ${name}_loader is
    attribute keep_hierarchy : string;
    attribute keep_hierarchy of rtl : architecture is "yes";

    ${component(name ~ "_cut", interfaces.cut())}

    constant WIRING : std_logic_vector(31 downto 0) := x"${"%08x" | format(layout.wiring_id)}";
    constant POLYNOMIAL : std_logic_vector(31 downto 0) := x"${"%08x" | format(load.polynomial)}";
    constant HEAD : unsigned(6 downto 0) := 7d"${64 - layout.columns}";  -- so that the top bit of column tells the end

    signal load_staged : ${layout.chain_bits | vector} := ${layout.chain_bits}x"${"%x" | format(load.chain)}";
    signal load_place : unsigned(${place_bits - 1} downto 0) := (others => '0');  -- in the column
    signal load_column : unsigned(6 downto 0) := HEAD;
    signal load_remainder : std_logic_vector(31 downto 0) := (others => '0');
    signal load_armed : std_logic := '0';    -- load has been low, so it is no pin that floats or is pulled high
    signal load_ended : std_logic := '0';    -- a column has just ended
    signal load_heading : std_logic := '1';  -- the head column is yet to be judged
    signal load_writing : std_logic := '0';  -- it was for this wiring
    signal load_whole : std_logic := '1';
    signal load_ready : std_logic := '1';

    signal done, take, opens : std_logic;
    signal idle, ends, restarts, fits, idle_d, ends_d, restarts_d, fits_d : std_logic;
begin

    done <= load_column(6);
    take <= not idle and load_valid and not done;
    opens <= load_ended and load_heading and fits;

    -- Without these cuts, Yosys builds each of them again for every register that reads it.
    idle_d <= not (load and load_armed);
    ends_d <= take when load_place = ${layout.column_bits - 1} else '0';
    restarts_d <= idle or ends;
    fits_d <= '1' when load_remainder = WIRING else '0';
{% for wire in ("idle", "ends", "restarts", "fits") %}
    u_${wire} : ${name}_cut generic map (WIDTH => 1) port map (d(0) => ${wire}_d, q(0) => ${wire});
{% endfor %}

    process (clk) is
    begin
        if rising_edge(clk) then
            if load = '0' then load_armed <= '1'; end if;
            if idle = '0' then
                if take = '1' then
                    load_remainder <= (load_remainder(30 downto 0) & load_bit) xor (POLYNOMIAL and load_remainder(31));
                end if;
                if ends = '1' then load_column <= load_column + 1; end if;
                if load_ended = '1' then load_heading <= '0'; end if;
                if opens = '1' then load_writing <= '1'; end if;
                load_ready <= '0';
            else
                load_remainder <= (others => '0');
                load_column <= HEAD;
                load_heading <= '1';
                load_writing <= '0';
                load_ready <= load_whole;
            end if;
            if restarts = '1' then
                load_place <= (others => '0');
            elsif take = '1' then
                load_place <= load_place + 1;
            end if;
            load_ended <= ends;
            if (not idle and opens) = '1' then
                load_whole <= '0';
            elsif (load_writing and done and fits) = '1' then
                load_whole <= '1';
            end if;
            if (load_writing and take) = '1' then
                load_staged <= load_staged(${layout.chain_bits - 2} downto 0) & load_bit;
            end if;
        end if;
    end process;

    ready <= load_ready;
    load_shift <= load_writing and load_ended and not done;
    load_chain <= load_staged;

end architecture;
