{% extends "check_base.j2" %}
{% block drive %}
{% import "load_port.j2" as port_of_loads with context %}
{% from "stream_result.j2" import stream_result with context %}
    localparam BUS_WIDTH = ${stream.bus_width};
    localparam BEATS = ${stream.beats};

{% if front_end %}
    // Each vector is a sample or a gap, and says whether it ends a recording and whether it gets an answer.
    wire is_sample = to_send[RESULT_BITS + ${stimulus_width - 2}];
    wire is_last = to_send[RESULT_BITS + ${stimulus_width - 1}];
    wire is_answered = checked < ROWS && expected[${net.output_width + scores_width}] === 1'b1;
{% else %}
    // Packets of one row, of two and of five.
    function ends_packet(input [31:0] number);
        ends_packet = number[2:0] == 0 || number[2:0] == 2 || number[2:0] == 7 || number == ROWS - 1;
    endfunction
{% endif %}

    wire s_tready, m_tvalid, m_tlast;
    wire [${stream.result_width - 1}:0] m_tdata;

    // The source. It pauses only between beats, and fills the spare bits with ones.
    reg [31:0] beat = 0;
    reg offered = 0;
{% set padding = stream.beats * stream.bus_width - row_width %}
    wire [BEATS*BUS_WIDTH-1:0] padded = ${"{{%d{1'b1}}, row}" % padding if padding else "row"};
    wire s_tvalid = !in_reset && rows_left && ${"is_sample && " if front_end else ""}(offered || !(pausing && &random[1:0]));
    wire s_tlast = beat == BEATS - 1 && ${"is_last" if front_end else "ends_packet(sent)"};
    assign row_sent = s_tvalid && s_tready && beat == BEATS - 1${" || rows_left && !is_sample" if front_end else ""};

    always @(posedge clk) begin
        offered <= s_tvalid && !s_tready;
        if (s_tvalid && s_tready) beat <= row_sent ? 0 : beat + 1;
    end

    // The sink. Besides short stalls it has long ones, which fill the queue.
{% if front_end %}
    wire m_tready = is_answered && !(pausing && (&random[9:8] || &clock[${stall_bit + 1}:${stall_bit}]));
    assign result_out = is_answered ? m_tvalid && m_tready : checked < sent${" && !passes_order" if load else ""};
    assign result_right = !is_answered || m_tdata === ${stream_result("expected")} && m_tlast === 1'b1;
{% else %}
    wire m_tready = !(pausing && (&random[9:8] || &clock[7:6]));
    assign result_out = m_tvalid && m_tready;
    assign result_right = m_tdata === ${stream_result("expected")} && m_tlast === ends_packet(checked);
{% endif %}

    reg stalled = 0;
    reg [${stream.result_width}:0] on_offer = 0;
    always @(posedge clk) begin
        stalled <= m_tvalid && !m_tready;
        on_offer <= {m_tlast, m_tdata};
    end

    wire withdrawn = stalled && {m_tvalid, m_tlast, m_tdata} !== {1'b1, on_offer};
{% if front_end %}
    reg [${latency}:0] ending = 0;
    always @(posedge clk) ending <= {ending[${latency - 1}:0], s_tvalid && s_tready && s_tlast};
{% if threshold %}
    reg [${threshold.width - 1}:0] late_threshold;
    always @(posedge clk) late_threshold <= row_sent ? threshold : ~threshold;
{% endif %}
{% endif %}
    wire too_slow = !in_reset && ${"!is_order && " if load else ""}!pausing && ${"ending == 0 && " if front_end else ""}s_tready !== 1'b1;
    assign fault = withdrawn || too_slow ||${" ((load || order == NONE) && s_tready !== 1'b0) ||" if load else ""} (${"(in_reset || checked >= ROWS)" if front_end else "in_reset"} && m_tvalid !== 1'b0);

    ${top} tested (
{% if load %}
        ${"" if latency or stream else ".clk(clk), "}${port_of_loads.connections()}
{% endif %}
        .axis_aclk(clk), .aresetn(!in_reset),
{% if threshold and front_end %}
        .threshold(late_threshold),
{% elif threshold %}
        .threshold(row_sent ? threshold : ~threshold),  // it counts only as a row ends
{% endif %}
        .s_axis_tdata(padded[beat*BUS_WIDTH +: BUS_WIDTH]), .s_axis_tvalid(s_tvalid),
        .s_axis_tready(s_tready), .s_axis_tlast(s_tlast),
        .m_axis_tdata(m_tdata), .m_axis_tvalid(m_tvalid), .m_axis_tready(m_tready), .m_axis_tlast(m_tlast)
    );
{% endblock %}
