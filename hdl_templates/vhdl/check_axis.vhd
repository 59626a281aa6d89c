{% extends "vhdl/check_base.j2" %}
{% block declare %}
    constant BUS_WIDTH : positive := ${stream.bus_width};
    constant BEATS : positive := ${stream.beats};

{% if front_end %}
    -- Each vector is a sample or a gap, and says whether it ends a recording and whether it gets an answer.
    alias is_sample is to_send(${4 * result_digits + stimulus_width - 2});
    alias is_last is to_send(${4 * result_digits + stimulus_width - 1});
    signal is_answered, is_passed : std_logic;
    signal ending : ${(latency + 1) | vector} := (others => '0');
{% else %}
    -- Packets of one row, of two and of five.
    function ends_packet(number : natural) return std_logic is
    begin
        if number mod 8 = 0 or number mod 8 = 2 or number mod 8 = 7 or number = ROWS - 1 then
            return '1';
        end if;
        return '0';
    end function;
{% endif %}

    signal aresetn, s_axis_tvalid, s_axis_tready, s_axis_tlast : std_logic;
    signal m_axis_tvalid, m_axis_tready, m_axis_tlast : std_logic;
    signal s_axis_tdata : std_logic_vector(BUS_WIDTH - 1 downto 0);
    signal m_axis_tdata, due : ${stream.result_width | vector};
{% if threshold %}
    signal fleeting_threshold : ${threshold.width | vector};
{% endif %}

    signal beat : natural;
    signal offered, stalled, long_stall : std_logic := '0';
    signal padded : std_logic_vector(BEATS * BUS_WIDTH - 1 downto 0);
    signal on_offer : ${(stream.result_width + 1) | vector};
    signal withdrawn, too_slow : boolean;
{% endblock %}
{% block drive %}
{% from "vhdl/macros.j2" import instance, stream_result %}
    aresetn <= not in_reset;

    -- The source. It pauses only between beats, and fills the spare bits with ones.
    padded <= (padded'high downto row'length => '1') & row;
    s_axis_tdata <= padded((beat + 1) * BUS_WIDTH - 1 downto beat * BUS_WIDTH);
    s_axis_tvalid <= aresetn and rows_left and ${"is_sample and " if front_end else ""}(offered or not (pausing and random(1) and random(0)));
{% if front_end %}
    s_axis_tlast <= is_last when beat = BEATS - 1 else '0';
    row_sent <= rows_left when is_sample = '0' else s_axis_tvalid and s_axis_tready when beat = BEATS - 1 else '0';
    ending <= ending(${latency - 1} downto 0) & (s_axis_tvalid and s_axis_tready and s_axis_tlast) when rising_edge(clk);
{% if threshold %}
    fleeting_threshold <= threshold xor not row_sent when rising_edge(clk);
{% endif %}
{% else %}
    s_axis_tlast <= ends_packet(sent) when beat = BEATS - 1 else '0';
    row_sent <= s_axis_tvalid and s_axis_tready when beat = BEATS - 1 else '0';
{% if threshold %}
    fleeting_threshold <= threshold when row_sent = '1' else not threshold;  -- it counts only as a row ends
{% endif %}
{% endif %}

    -- The sink. Besides short stalls it has long ones, which fill the queue.
{% if front_end %}
    long_stall <= '1' when clock mod ${4 * 2**stall_bit} >= ${3 * 2**stall_bit} else '0';
    is_answered <= '1' when checked < ROWS and expected(${net.output_width + scores_width}) = '1' else '0';
    is_passed <= '1' when checked < sent${" and not passes_order" if load else ""} else '0';
    m_axis_tready <= is_answered and not (pausing and ((random(9) and random(8)) or long_stall));
    result_out <= m_axis_tvalid and m_axis_tready when is_answered = '1' else is_passed;
    result_right <= is_answered = '0' or (m_axis_tdata = due and m_axis_tlast = '1');
{% else %}
    long_stall <= '1' when clock mod 256 >= 192 else '0';
    m_axis_tready <= not (pausing and ((random(9) and random(8)) or long_stall));
    result_out <= m_axis_tvalid and m_axis_tready;
    result_right <= m_axis_tdata = due and m_axis_tlast = ends_packet(checked);
{% endif %}

    process (expected) is
    begin
        ${stream_result("due", "expected", stream, net.output_width, scores_width)}
    end process;

    process (clk) is
    begin
        if rising_edge(clk) then
            offered <= s_axis_tvalid and not s_axis_tready;
            if s_axis_tvalid = '1' and s_axis_tready = '1' then beat <= (beat + 1) mod BEATS; end if;
            stalled <= m_axis_tvalid and not m_axis_tready;
            on_offer <= m_axis_tlast & m_axis_tdata;
        end if;
    end process;

    withdrawn <= stalled = '1' and (m_axis_tvalid /= '1' or m_axis_tlast & m_axis_tdata /= on_offer);
    too_slow <= in_reset = '0' and ${"not is_order and " if load else ""}pausing = '0' and ${"(or ending) = '0' and " if front_end else ""}s_axis_tready /= '1';
    fault <= '1' when withdrawn or too_slow or${" ((load or is_barred) = '1' and s_axis_tready /= '0') or" if load else ""} (${"(in_reset = '1' or checked >= ROWS)" if front_end else "in_reset = '1'"} and m_axis_tvalid /= '0') else '0';

    ${instance("tested", "entity work." ~ top, top_pins, {"axis_aclk": "clk", "threshold": "fleeting_threshold"})}
{% endblock %}
