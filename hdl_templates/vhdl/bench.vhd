-- The test bench of ${top}. It prints PASS, or prints FAIL and exits with an error. In this folder:
--
--     ghdl -a --std=08 ../rtl/*.vhd *.vhd && ghdl --elab-run --std=08 ${name}_tb
--
-- A line of vectors.hex is 1_<input>_<result>, where the result is ${"scores & y" if scores else "y"} as the model gives it.
{% if threshold %}
-- The input is threshold & ${row_port}.
{% endif %}
{% if front_end %}
-- Each line is a clock. Above its input stand x_valid and then ${"TLAST" if stream else "rst"}. The result stands in the line of
-- a window's last sample, with a 1 above it, and is 0 in the others.
{% endif %}
-- The leading 1 shows that the line is there and whole.
{% if load %}
-- In its place, a line may have a word and then an order to the loader. Three models run in turn: the first, a
-- random one, and that of model.json. Among their loads are one cut short by a reset, a damaged one, and one for
-- other wiring.
{% endif %}
--
-- ${origin}

library ieee;
use ieee.std_logic_1164.all;
use std.textio.all;

entity ${name}_tb is
end entity;

architecture bench of ${name}_tb is

    constant ROWS : positive := ${rows};

    subtype vector is ${vector_bits | vector};

    -- Keeps the line of this number in `current`. One that is missing or cut short gives unknown values.
    procedure follow(signal number : in natural; signal current : out vector) is
        file vectors : text open read_mode is "vectors.hex";
        variable digits : line;
        variable value : vector;
        variable whole : boolean;
    begin
        for row in 1 to ROWS loop
            whole := false;
            if not endfile(vectors) then
                readline(vectors, digits);
                hread(digits, value, whole);
            end if;
            current <= value when whole else (others => 'X');
            wait on number;
        end loop;
        wait;
    end procedure;

    signal clk : std_logic := '0';
    signal done : boolean;
    signal sent, checked, wrong, first_wrong, faults : natural;
    signal to_send, to_check : vector;

begin

    clk <= not clk after 5 ns when not done;

    follow(sent, to_send);
    follow(checked, to_check);

    check : entity work.${name}_check
        port map (
            clk => clk, done => done,
            sent => sent, to_send => to_send, checked => checked, to_check => to_check,
            wrong => wrong, first_wrong => first_wrong, faults => faults
        );

    process is
    begin
        wait until done;
        write(output, "checked=" & to_string(checked) & " wrong=" & to_string(wrong));
        write(output, " first_wrong=" & to_string(first_wrong) & " faults=" & to_string(faults) & LF);
        assert checked = ROWS and wrong = 0 and faults = 0 report "FAIL" severity failure;
        write(output, "PASS" & LF);
        wait;
    end process;

end architecture;
