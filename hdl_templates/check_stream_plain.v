{% extends "check_base.j2" %}
{% block drive %}
{% import "load_port.j2" as port_of_loads with context %}
{% set result_width = net.output_width + scores_width %}
    // Each vector is one clock. The first is the only reset that the design gets before its first sample.
    assign row_sent = rows_left;
    wire x_valid = ${"was_loading || order == NONE || " if load else ""}row_sent && to_send[RESULT_BITS + ${stimulus_width - 2}];
    wire rst = ${"resetting || " if load else ""}row_sent && to_send[RESULT_BITS + ${stimulus_width - 1}];
{% if threshold %}
    reg [${threshold.width - 1}:0] late_threshold;
    always @(posedge clk) late_threshold <= threshold;
{% endif %}

    wire y_valid;
    wire [${result_width - 1}:0] result;
    reg  [${latency - 1}:0] under_way = 0;
    wire [${latency}:0] due = {under_way, row_sent};
    always @(posedge clk) under_way <= due[${latency - 1}:0];
    assign result_out = due[${latency}];
    assign result_right = expected[${result_width}] ? {y_valid, result} === expected[${result_width}:0] : y_valid === 1'b0;
    assign fault = clock > 0 && !result_out && y_valid !== 1'b0;

    ${top} tested (
{% if load %}
        ${"" if latency or stream else ".clk(clk), "}${port_of_loads.connections()}
{% endif %}
        .clk(clk), .rst(rst), .x_valid(x_valid), .samples(row), ${".threshold(late_threshold), " if threshold else ""}.y_valid(y_valid),
        ${".scores(result[%d:%d]), " % (result_width - 1, net.output_width) if scores else ""}.y(result[${net.output_width - 1}:0])
    );
{% endblock %}
