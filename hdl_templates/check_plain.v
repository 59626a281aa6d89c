{% extends "check_base.j2" %}
{% block drive %}
{% import "load_port.j2" as port_of_loads with context %}
    wire [${net.output_width - 1}:0] y;
{% if scores %}
    wire [${scores_width - 1}:0] scores;
{% endif %}
{% set padding = 4 * result_digits - net.output_width - scores_width %}
    assign result_right = {${"%d'd0, " % padding if padding else ""}${"scores, " if scores else ""}y} === expected;
{% if latency %}

    // Rows offered during reset${" or a load" if load else ""} must give no result.
    wire x_valid = in_reset || ${"was_loading || order == NONE || " if load else ""}(rows_left && !(pausing && &random[1:0]));
    wire y_valid;
    assign row_sent = x_valid && rows_left && !in_reset;
    assign result_out = y_valid && !in_reset;

    // A result is due exactly ${latency} clocks after its row.
    reg  [${latency - 1}:0] under_way = 0;
    wire [${latency}:0] due = {under_way, row_sent};
    always @(posedge clk) under_way <= due[${latency - 1}:0];
    assign fault = clock > 0 && y_valid !== due[${latency}];
{% else %}

    assign row_sent = rows_left && !in_reset;
    assign result_out = row_sent;
    assign fault = 1'b0;
{% endif %}

    ${top} tested (
{% if load %}
        ${"" if latency or stream else ".clk(clk), "}${port_of_loads.connections()}
{% endif %}
{% if latency %}
        .clk(clk), .rst(in_reset), .x_valid(x_valid), .y_valid(y_valid),
{% endif %}
        .${row_port}(row), ${".threshold(threshold), " if threshold else ""}${".scores(scores), " if scores else ""}.y(y)
    );
{% endblock %}
