{% from "vhdl/macros.j2" import component, entity, instance, port_clause, stream_result %}
{% filter commented("--") %}{% include "about/stream_axis.j2" if front_end else "about/axis.j2" %}{% endfilter %}
--
-- ${origin}

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

${entity(top, port_clause(top_pins))}

architecture rtl of ${top} is

    ${component(classifier, port_clause(classifier_pins))}

    signal take, row_ends, row_valid, y_valid, full${", rst" if latency else ""} : std_logic;
{% if stream.beats > 1 %}
    signal beat_number : natural range 0 to ${stream.beats - 1};
{% endif %}
    signal row : ${row_width | vector};
{% if threshold %}
    signal row_threshold : ${threshold.width | vector};
{% endif %}
    signal y : ${net.output_width | vector};
{% if scores %}
    signal scores : ${scores_width | vector};
{% endif %}

    constant QUEUE_BITS : positive := ${queue_bits};

    subtype queue_entry is ${(net.output_width + scores_width) | vector};
    type queue_entries is array (0 to 2**QUEUE_BITS - 1) of queue_entry;

    -- The counters have a bit to spare, which tells full from empty.
{% if front_end %}
    signal filled, sent : unsigned(QUEUE_BITS downto 0) := (others => '0');
    signal s_axis_ending : ${(latency + 1) | vector};
{% else %}
    signal booked, filled, sent : unsigned(QUEUE_BITS downto 0) := (others => '0');
    signal queue_lasts : std_logic_vector(2**QUEUE_BITS - 1 downto 0);
{% endif %}
    signal queue_results : queue_entries;
    signal next_result : queue_entry;

    function queue_place(queue_count : unsigned) return natural is
    begin
        return to_integer(queue_count(QUEUE_BITS - 1 downto 0));
    end function;

begin

    -- ---- gathering a row

    take <= s_axis_tvalid and s_axis_tready;
{% if stream.beats == 1 %}
    row_ends <= take;
{% else %}
    row_ends <= take when beat_number = ${stream.beats - 1} else take and s_axis_tlast;
{% endif %}

    process (axis_aclk) is
    begin
        if rising_edge(axis_aclk) then
{% if stream.beats == 1 %}
            row <= s_axis_tdata(${row_width - 1} downto 0);
{% else %}
            if aresetn = '0' or row_ends = '1' then
                beat_number <= 0;
            elsif take = '1' then
                beat_number <= beat_number + 1;
            end if;

            -- Each part follows the bus while its beat is awaited, and so keeps the beat that was taken.
            if beat_number = 0 then
                row(${stream.bus_width - 1} downto 0) <= s_axis_tdata;
                row(${row_width - 1} downto ${stream.bus_width}) <= (others => '0');
            end if;
{% for beat in range(1, stream.beats) %}
{% set low = beat * stream.bus_width %}
{% set width = [stream.bus_width, row_width - low] | min %}
            if beat_number = ${beat} then ${language.part("row", low, width)} <= ${language.part("s_axis_tdata", 0, width)}; end if;
{% endfor %}

{% endif %}
            row_valid <= row_ends;
{% if threshold %}
            row_threshold <= threshold;
{% endif %}
        end if;
    end process;

    -- ---- classifying it

{% if front_end %}
    -- After TLAST the input waits until any answer is out, and then a reset starts the next recording.
    process (axis_aclk) is
    begin
        if rising_edge(axis_aclk) then
            if aresetn = '0' then
                s_axis_ending <= (others => '0');
            else
                s_axis_ending <= s_axis_ending(${latency - 1} downto 0) & (take and s_axis_tlast);
            end if;
        end if;
    end process;

    rst <= not aresetn or s_axis_ending(${latency});
{% else %}
    ${"rst <= not aresetn" if latency else "y_valid <= row_valid"};
{% endif %}

    ${instance("u_classifier", classifier, classifier_pins, {
        "clk": "axis_aclk", "x_valid": "row_valid", row_port: "row", "threshold": "row_threshold"
    })}

    -- ---- queueing the result
    --
{% if front_end %}
    -- The classifier never stalls. Instead the input waits while two answers do, and the queue has places for
    -- all that can then be under way.

    full <= '1' when filled - sent > 1 else '0';
{% else %}
    -- The core never stalls. Instead a row books its place in the queue as it comes in, and the input waits
    -- when all places are booked.

    full <= booked ?= (not sent(QUEUE_BITS)) & sent(QUEUE_BITS - 1 downto 0);
{% endif %}

    process (axis_aclk) is
    begin
        if rising_edge(axis_aclk) then
{% if not front_end %}
            if full = '0' then
                queue_lasts(queue_place(booked)) <= s_axis_tlast;
            end if;
{% endif %}
            if y_valid = '1' then
                queue_results(queue_place(filled)) <= ${"scores & y" if scores else "y"};
            end if;
        end if;
    end process;

    process (axis_aclk) is
    begin
        if rising_edge(axis_aclk) then
            if aresetn = '0' then
{% if not front_end %}
                booked <= (others => '0');
{% endif %}
                filled <= (others => '0');
                sent <= (others => '0');
            else
{% if not front_end %}
                if row_ends = '1' then booked <= booked + 1; end if;
{% endif %}
                if y_valid = '1' then filled <= filled + 1; end if;
                if m_axis_tvalid = '1' and m_axis_tready = '1' then sent <= sent + 1; end if;
            end if;
        end if;
    end process;

    next_result <= queue_results(queue_place(sent));

    s_axis_tready <= aresetn and not full${" and ready and not load" if load else ""}${" and not (or s_axis_ending)" if front_end else ""};
    m_axis_tvalid <= aresetn when sent /= filled else '0';
    m_axis_tlast <= ${"'1'" if front_end else "queue_lasts(queue_place(sent))"};

    process (next_result) is
    begin
        ${stream_result("m_axis_tdata", "next_result", stream, net.output_width, scores_width)}
    end process;

end architecture;
