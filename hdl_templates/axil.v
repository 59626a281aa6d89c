{% filter commented("//") %}{% include "about/axil.j2" %}{% endfilter %}
{% set top_bit = registers.address_width - 1 %}
{% set number = "%d'd%%d" % (top_bit - 1) %}
//
{% include "preamble.j2" %}

module ${name}_axil (
    input  wire s_axi_aclk,
    input  wire s_axi_aresetn,

    // Protection is not checked, addresses count in words, and a short row leaves data bits over.
    ${("input  wire [%d:0] s_axi_awaddr," % top_bit) | partly_unused}
    ${"input  wire [2:0] s_axi_awprot," | partly_unused}
    input  wire s_axi_awvalid,
    output wire s_axi_awready,
    ${"input  wire [31:0] s_axi_wdata," | partly_unused}
    ${"input  wire [3:0] s_axi_wstrb," | partly_unused}
    input  wire s_axi_wvalid,
    output wire s_axi_wready,
    output wire [1:0] s_axi_bresp,
    output wire s_axi_bvalid,
    input  wire s_axi_bready,

    ${("input  wire [%d:0] s_axi_araddr," % top_bit) | partly_unused}
    ${"input  wire [2:0] s_axi_arprot," | partly_unused}
    input  wire s_axi_arvalid,
    output wire s_axi_arready,
    output reg  [31:0] s_axi_rdata,
    output wire [1:0] s_axi_rresp,
    output wire s_axi_rvalid,
    input  wire s_axi_rready
);

    // ---- taking turns
    //
    // An access is seen on one clock and taken on the next. A waiting read holds writes back, so that the
    // result can settle, and they get their turn while it is answered.

    reg writing, reading, written, answering;
    wire settled;
{% if load %}
    reg load_sending;
{% endif %}
    wire write_waits = s_axi_awvalid && s_axi_wvalid && !writing && (!written || s_axi_bready)${" && !load_sending" if load else ""};
    wire read_waits = s_axi_arvalid && !answering;

    always @(posedge s_axi_aclk) begin
        if (!s_axi_aresetn) begin
            writing <= 1'b0;
            reading <= 1'b0;
            written <= 1'b0;
            answering <= 1'b0;
        end else begin
            writing <= write_waits && !read_waits;
            reading <= read_waits && !reading && !writing && settled;
            written <= writing || (written && !s_axi_bready);
            answering <= reading || (answering && !s_axi_rready);
        end
    end

    assign s_axi_awready = writing;
    assign s_axi_wready = writing;
    assign s_axi_bvalid = s_axi_aresetn && written;
    assign s_axi_bresp = 2'b00;
    assign s_axi_arready = reading;
    assign s_axi_rvalid = s_axi_aresetn && answering;
{% if not load %}
    assign s_axi_rresp = 2'b00;
{% endif %}

    // ---- writing

    reg [${row_width - 1}:0] row;
{% if load %}
    reg [0:0] load_open;
    reg [31:0] load_word;
{% endif %}
{% if threshold %}
{% set setting_width = registers.named.THRESHOLD.bits %}
    reg [${setting_width - 1}:0] setting;
{% endif %}

    always @(posedge s_axi_aclk) begin
        if (!s_axi_aresetn) begin
            row <= 0;
{% if load %}
            load_open <= 0;
            load_word <= 0;
{% endif %}
{% if threshold %}
            setting <= 0;
{% endif %}
        end else if (writing) begin
            case (s_axi_awaddr[${top_bit}:2])
{% for word in registers.words_to("write") %}
                ${number % word.number}: begin
{% for low, width in word.lanes %}
                    if (s_axi_wstrb[${low // 8}]) ${language.part(word.signal, word.lsb + low, width)} <= ${language.part("s_axi_wdata", low, width)};
{% endfor %}
                end
{% endfor %}
                default: ;
            endcase
        end
    end

{% if load %}
    // ---- loading
    //
    // Each word goes to the loader a bit at a time, and the next write waits for that.

    reg [4:0] load_count;
    wire ready;
    wire [31:0] model_id;

    always @(posedge s_axi_aclk) begin
        if (!s_axi_aresetn) load_sending <= 1'b0;
        else if (writing) load_sending <= s_axi_awaddr[${top_bit}:2] == ${number % registers.words("LOAD")[0].number};
        else if (load_count == 5'd0) load_sending <= 1'b0;
        load_count <= load_sending ? load_count - 5'd1 : 5'd31;
    end

{% endif %}
    // ---- classifying

{% if threshold %}
    wire [${setting_width - threshold.width}:0] signs = setting[${setting_width - 1}:${threshold.width - 1}];
    wire [${threshold.width - 1}:0] limit = setting[${setting_width - 1}] ? ${threshold.lowest | signed(threshold.width)} : ${threshold.highest | signed(threshold.width)};

    // Saturation takes a clock of its own, so that it lengthens no path through the core.
    reg [${threshold.width - 1}:0] threshold;
    always @(posedge s_axi_aclk) threshold <= &signs || ~|signs ? setting[${threshold.width - 1}:0] : limit;

{% endif %}
    wire [${net.output_width - 1}:0] y;
{% if scores %}
    wire [${scores_width - 1}:0] scores;
{% endif %}

{% if latency %}
    // A write clears the valid bits, so y_valid tells when the new row has come through.
    wire changing = !s_axi_aresetn || writing;
{% if threshold %}
    reg steady;
    always @(posedge s_axi_aclk) steady <= !changing;
{% endif %}

{% if load %}
    wire y_valid;
    assign settled = y_valid || !ready;

{% endif %}
{% else %}
    assign settled = 1'b1;

{% endif %}
    ${classifier} classifier (
{% if latency %}
        .clk(s_axi_aclk), .rst(changing), .x_valid(${"steady" if threshold else "1'b1"}), .y_valid(${"y_valid" if load else "settled"}),
{% endif %}
{% if load %}
        .load(load_open), .load_valid(load_sending), .load_bit(load_word[load_count]),
        ${"" if latency else ".clk(s_axi_aclk), "}.ready(ready), .model_id(model_id),
{% endif %}
        .${row_port}(row), ${".threshold(threshold), " if threshold else ""}${".scores(scores), " if scores else ""}.y(y)
    );

    // ---- reading

{% if load %}
    wire [31:0] digest = ready ? model_id : 32'd0;

    // With no whole model, a read of the result does not wait. It is refused.
    reg load_answers, load_refused;
    always @(posedge s_axi_aclk) load_answers <= ready${" && y_valid" if latency else ""};
    assign s_axi_rresp = {load_refused, 1'b0};
{% else %}
    wire [31:0] digest = 32'h${registers.digest};
{% endif %}

    always @(posedge s_axi_aclk) begin
        if (reading) begin
            s_axi_rdata <= 32'd0;
            case (s_axi_araddr[${top_bit}:2])
{% for word in registers.words_to("read") %}
                ${number % word.number}: ${language.part("s_axi_rdata", 0, word.bits)} <= ${language.part(word.signal, word.lsb, word.bits)};
{% endfor %}
                default: ;
            endcase
{% if load %}
            load_refused <= 1'b0;
            if (!load_answers) begin
                case (s_axi_araddr[${top_bit}:2])
{% for word in registers.words(registers.result, "SCORES") %}
                    ${number % word.number}: {load_refused, s_axi_rdata} <= {33{1'b1}};
{% endfor %}
                    default: ;
                endcase
            end
{% endif %}
        end
    end

endmodule

`default_nettype wire
