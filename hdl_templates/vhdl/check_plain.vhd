{% extends "vhdl/check_base.j2" %}
{% block declare %}
    signal y : ${net.output_width | vector};
{% if scores %}
    signal scores : ${scores_width | vector};
{% endif %}
{% if latency %}
    signal x_valid, y_valid : std_logic;
    signal under_way : std_logic_vector(1 to ${latency}) := (others => '0');
{% endif %}
{% endblock %}
{% block drive %}
{% from "vhdl/macros.j2" import instance %}
{% set padding = 4 * result_digits - net.output_width - scores_width %}
    result_right <= ${'"%s" & ' % ("0" * padding) if padding else ""}${"scores & " if scores else ""}y = expected;
{% if latency %}

    -- Rows offered during reset${" or a load" if load else ""} must give no result.
    x_valid <= in_reset or ${"is_barred or " if load else ""}(rows_left and not (pausing and random(1) and random(0)));
    row_sent <= x_valid and rows_left and not in_reset;
    result_out <= y_valid and not in_reset;

    -- A result is due exactly ${latency} clocks after its row.
    under_way <= row_sent & under_way(1 to under_way'high - 1) when rising_edge(clk);
    fault <= '1' when clock > 0 and y_valid /= under_way(under_way'high) else '0';
{% else %}

    row_sent <= rows_left and not in_reset;
    result_out <= row_sent;
    fault <= '0';
{% endif %}

    ${instance("tested", "entity work." ~ top, top_pins, {"rst": "in_reset", row_port: "row"})}
{% endblock %}
