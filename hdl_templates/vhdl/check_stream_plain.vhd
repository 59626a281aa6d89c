{% extends "vhdl/check_base.j2" %}
{% block declare %}
    signal rst, x_valid, y_valid : std_logic;
    signal under_way : std_logic_vector(1 to ${latency}) := (others => '0');
    signal y : ${net.output_width | vector};
{% if scores %}
    signal scores : ${scores_width | vector};
{% endif %}
{% if threshold %}
    signal late_threshold : ${threshold.width | vector};
{% endif %}
{% endblock %}
{% block drive %}
{% from "vhdl/macros.j2" import instance %}
{% set result_width = net.output_width + scores_width %}
    -- Each vector is one clock. The first is the only reset that the design gets before its first sample.
    row_sent <= rows_left;
    x_valid <= ${"is_barred or " if load else ""}(rows_left and to_send(${4 * result_digits + stimulus_width - 2}));
    rst <= ${"'1' when resetting else " if load else ""}rows_left and to_send(${4 * result_digits + stimulus_width - 1});
{% if threshold %}
    late_threshold <= threshold when rising_edge(clk);
{% endif %}

    under_way <= row_sent & under_way(1 to under_way'high - 1) when rising_edge(clk);
    result_out <= under_way(under_way'high);
    result_right <= y_valid & ${"scores & " if scores else ""}y = expected(${result_width} downto 0) when expected(${result_width}) = '1' else y_valid = '0';
    fault <= '1' when clock > 0 and result_out = '0' and y_valid /= '0' else '0';

    ${instance("tested", "entity work." ~ top, top_pins, {"samples": "row", "threshold": "late_threshold"})}
{% endblock %}
