{% extends "check_base.j2" %}
{% block drive %}
{% set result_width = net.output_width + scores_width %}
    // Each vector is one clock. The first is the only reset that the design gets before its first sample.
    assign row_sent = sent < ROWS;
    wire x_valid = row_sent && to_send[RESULT_BITS + ${stimulus_width - 2}];
    wire rst = row_sent && to_send[RESULT_BITS + ${stimulus_width - 1}];
{% if threshold %}
    reg [${threshold.width - 1}:0] late_threshold;
    always @(posedge clk) late_threshold <= threshold;
{% endif %}

    wire y_valid;
    wire [${result_width - 1}:0] result;
    assign result_out = clock >= ${latency} && checked < ROWS;
    assign result_right = expected[${result_width}] ? {y_valid, result} === expected[${result_width}:0] : y_valid === 1'b0;
    assign fault = clock > 0 && !result_out && y_valid !== 1'b0;

    ${top} tested (
        .clk(clk), .rst(rst), .x_valid(x_valid), .samples(row), ${".threshold(late_threshold), " if threshold else ""}.y_valid(y_valid),
        ${".scores(result[%d:%d]), " % (result_width - 1, net.output_width) if scores else ""}.y(result[${net.output_width - 1}:0])
    );
{% endblock %}
