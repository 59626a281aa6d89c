{% import "load_port.j2" as port_of_loads with context %}
{% filter commented("//") %}{% include "about/stream_axis.j2" if front_end else "about/axis.j2" %}{% endfilter %}
//
{% include "preamble.j2" %}

module ${name}_axis (
    input  wire axis_aclk,
    input  wire aresetn,
{% if load %}
${port_of_loads.declarations()}
{% endif %}
{% if threshold %}
    input  wire signed [${threshold.width - 1}:0] threshold,
{% endif %}

{% set tdata = "input  wire [%d:0] s_axis_tdata," % (stream.bus_width - 1) %}
    ${tdata | partly_unused if stream.bus_width > row_width else tdata}
    input  wire s_axis_tvalid,
    output wire s_axis_tready,
    input  wire s_axis_tlast,

    output wire [${stream.result_width - 1}:0] m_axis_tdata,
    output wire m_axis_tvalid,
    input  wire m_axis_tready,
    output wire m_axis_tlast
);

    // ---- gathering a row

    wire take = s_axis_tvalid && s_axis_tready;
    reg [${row_width - 1}:0] row;
    reg row_valid;
{% if stream.beats == 1 %}
    wire row_ends = take;

    always @(posedge axis_aclk) row <= s_axis_tdata[${row_width - 1}:0];
{% else %}
{% set bits = (stream.beats - 1).bit_length() %}
    reg [${bits - 1}:0] beat;
    wire row_ends = take && (s_axis_tlast || beat == ${bits}'d${stream.beats - 1});

    always @(posedge axis_aclk) begin
        if (!aresetn || row_ends) beat <= ${bits}'d0;
        else if (take) beat <= beat + ${bits}'d1;
    end

    // Each part follows the bus while its beat is awaited, and so keeps the beat that was taken.
    always @(posedge axis_aclk) begin
        if (beat == ${bits}'d0) row[${stream.bus_width - 1}:0] <= s_axis_tdata;
{% for beat in range(1, stream.beats) %}
{% set low = beat * stream.bus_width %}
{% set width = [stream.bus_width, row_width - low] | min %}
        if (beat == ${bits}'d0) row[${low + width - 1}:${low}] <= ${width}'d0;
        else if (beat == ${bits}'d${beat}) row[${low + width - 1}:${low}] <= s_axis_tdata[${width - 1}:0];
{% endfor %}
    end
{% endif %}

    always @(posedge axis_aclk) row_valid <= row_ends;
{% if threshold %}

    reg signed [${threshold.width - 1}:0] row_threshold;
    always @(posedge axis_aclk) row_threshold <= threshold;
{% endif %}

    // ---- classifying it

{% if front_end %}
    // After TLAST the input waits until any answer is out, and then a reset starts the next recording.
    reg [${latency}:0] ending;
    always @(posedge axis_aclk) ending <= aresetn ? {ending[${latency - 1}:0], take && s_axis_tlast} : ${latency + 1}'d0;

{% endif %}
    wire [${net.output_width - 1}:0] y;
{% if scores %}
    wire [${scores_width - 1}:0] scores;
{% endif %}
    wire y_valid${"" if latency else " = row_valid"};

    ${classifier} classifier (
{% if load %}
        ${"" if latency else ".clk(axis_aclk), "}${port_of_loads.connections()}
{% endif %}
{% if latency %}
        .clk(axis_aclk), .rst(!aresetn${" || ending[%d]" % latency if front_end else ""}), .x_valid(row_valid), .y_valid(y_valid),
{% endif %}
        .${row_port}(row), ${".threshold(row_threshold), " if threshold else ""}${".scores(scores), " if scores else ""}.y(y)
    );

    // ---- queueing the result
    //
{% if front_end %}
    // The classifier never stalls. Instead the input waits while two answers do, and the queue has places for
    // all that can then be under way. The counters have a bit to spare, which tells full from empty.
{% else %}
    // The core never stalls. Instead a row books its place in the queue as it comes in, and the input waits
    // when all places are booked. The counters have a bit to spare, which tells full from empty.
{% endif %}

    localparam QUEUE_BITS = ${queue_bits};
    localparam PLACES = 1 << QUEUE_BITS;

{% if front_end %}
    reg [QUEUE_BITS:0] filled, sent;
{% else %}
    reg [QUEUE_BITS:0] booked, filled, sent;
    reg [PLACES-1:0] lasts;
{% endif %}
    reg [${net.output_width + scores_width - 1}:0] results [0:PLACES-1];

{% if front_end %}
    wire [QUEUE_BITS:0] waiting = filled - sent;
    wire full = waiting > 1;
{% else %}
    wire full = booked == {!sent[QUEUE_BITS], sent[QUEUE_BITS-1:0]};
{% endif %}

    always @(posedge axis_aclk) begin
{% if not front_end %}
        if (!full) lasts[booked[QUEUE_BITS-1:0]] <= s_axis_tlast;
{% endif %}
        if (y_valid) results[filled[QUEUE_BITS-1:0]] <= ${"{scores, y}" if scores else "y"};
    end

    always @(posedge axis_aclk) begin
        if (!aresetn) begin
{% if not front_end %}
            booked <= 0;
{% endif %}
            filled <= 0;
            sent <= 0;
        end else begin
{% if not front_end %}
            if (row_ends) booked <= booked + 1'b1;
{% endif %}
            if (y_valid) filled <= filled + 1'b1;
            if (m_axis_tvalid && m_axis_tready) sent <= sent + 1'b1;
        end
    end

    wire [${net.output_width + scores_width - 1}:0] result = results[sent[QUEUE_BITS-1:0]];

    assign s_axis_tready = aresetn && !full${" && ready && !load" if load else ""}${" && ending == 0" if front_end else ""};
    assign m_axis_tvalid = aresetn && sent != filled;
    assign m_axis_tlast = ${"1'b1" if front_end else "lasts[sent[QUEUE_BITS-1:0]]"};
{% from "stream_result.j2" import stream_result with context %}
    assign m_axis_tdata = ${stream_result("result")};

endmodule

`default_nettype wire
