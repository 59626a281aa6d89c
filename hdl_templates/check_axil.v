{% extends "check_base.j2" %}
{% block drive %}
    // Each row takes the same steps: reads of what should stand, then writes, then reads of the result.
    localparam STEPS = ${accesses | length};

{% if load %}
    reg [31:0] digest = 32'd${first_model_id};
    always @(posedge clk) if (order == EXPECT) digest <= order_word;
{% else %}
    wire [31:0] digest = 32'h${registers.digest};
{% endif %}
    wire [${net.output_width - 1}:0] y = ${language.part("expected", 0, net.output_width)};
{% if scores %}
    wire [${scores_width - 1}:0] scores = ${language.part("expected", net.output_width, scores_width)};
{% endif %}
{% if threshold %}
{% set setting_width = registers.named.THRESHOLD.bits %}
    wire [${setting_width - 1}:0] setting = $signed(threshold);
    reg  [${setting_width - 1}:0] held = 0;
    always @(posedge clk) if (in_reset || row_sent) held <= in_reset ? 0 : setting;
{% endif %}

    // Whether to write, the address, and the word to write or that is due.
    wire [${registers.address_width + 32}:0] script [0:STEPS-1];
{% for is_write, word in accesses %}
    assign script[${loop.index0}] = {1'b${is_write | int}, ${registers.address_width}'d${word.address}, ${"%d'd0, " % (32 - word.bits) if word.bits < 32 else ""}${language.part(word.signal, word.lsb, word.bits)}};
{% endfor %}

    reg [${((accesses | length) - 1).bit_length() - 1}:0] step = 0;
    wire is_write;
    wire [${registers.address_width - 1}:0] address;
    wire [31:0] word;
{% if load %}
{% macro at(register) %}${registers.address_width}'d${registers.named[register].address}{% endmacro %}
    assign {is_write, address, word} =
        order == BEGIN || order == END ? {1'b1, ${at("LOADING")}, 31'd0, order == BEGIN} :
        order == WORD ? {1'b1, ${at("LOAD")}, order_word} :
        order == EXPECT ? {1'b0, ${at("DIGEST")}, order_word} :
        order == NONE ? {1'b0, ${at(registers.result)}, ~32'd0} : script[step];
{% else %}
    assign {is_write, address, word} = script[step];
{% endif %}

    wire awready, wready, bvalid, arready, rvalid;
    wire [1:0] bresp, rresp;
    wire [31:0] rdata;

    // With pauses, address and data come apart, and a word is written in two passes, each of some of its bytes.
    reg address_offered = 0, address_taken = 0, data_offered = 0, data_taken = 0, second_pass = 0;
    wire active = !in_reset && sent < ROWS;
    wire in_two = pausing && rows_left;
    wire address_valid = active && !address_taken && (address_offered || !pausing || random[0]);
    wire wvalid = active && is_write && !data_taken && (data_offered || !pausing || random[5]);
    wire accept = !(pausing && random[9]);
    wire [3:0] wstrb = in_two ? sent[3:0] ^ {4{second_pass}} : 4'hf;
    wire [31:0] wdata = word ~^ {{8{wstrb[3]}}, {8{wstrb[2]}}, {8{wstrb[1]}}, {8{wstrb[0]}}};

    wire answered = accept && (bvalid || rvalid);
    wire step_done = answered && rows_left && (second_pass || !(in_two && is_write));
    reg misread = 0;
    assign row_sent = step_done && step == STEPS - 1;
    assign result_out = row_sent;
    assign result_right = !misread && rdata === word;

    reg write_stalled = 0, read_stalled = 0;
    reg [31:0] on_offer = 0;

    always @(posedge clk) begin
        address_offered <= address_valid;
        data_offered <= wvalid;
        if (address_valid && (is_write ? awready : arready)) address_taken <= 1;
        if (wvalid && wready) data_taken <= 1;
        if (answered) begin
            address_taken <= 0;
            data_taken <= 0;
            second_pass <= rows_left && !step_done;
        end
        if (step_done) begin
            step <= row_sent ? 0 : step + 1;
            misread <= !row_sent && (misread || (!is_write && !result_right));
        end
        write_stalled <= bvalid && !accept;
        read_stalled <= rvalid && !accept;
        on_offer <= rdata;
    end

    wire unasked = (bvalid && !(is_write && address_taken && data_taken)) || (rvalid && !(!is_write && address_taken));
    wire refused = (bvalid && bresp !== 2'b00) || (rvalid && rresp !== ${"{order == NONE, 1'b0}" if load else "2'b00"});
{% if load %}
    assign order_done = is_order && (answered || resetting);
    assign load_fault = is_order && rvalid && rdata !== word;
{% endif %}
    wire withdrawn = (write_stalled && !bvalid) || (read_stalled && {rvalid, rdata} !== {1'b1, on_offer});
    assign fault = unasked || refused || withdrawn;

    ${top} tested (
        .s_axi_aclk(clk), .s_axi_aresetn(!in_reset),
        .s_axi_awaddr(address), .s_axi_awprot(3'b000),
        .s_axi_awvalid(address_valid && is_write), .s_axi_awready(awready),
        .s_axi_wdata(wdata), .s_axi_wstrb(wstrb), .s_axi_wvalid(wvalid), .s_axi_wready(wready),
        .s_axi_bresp(bresp), .s_axi_bvalid(bvalid), .s_axi_bready(accept),
        .s_axi_araddr(address), .s_axi_arprot(3'b000),
        .s_axi_arvalid(address_valid && !is_write), .s_axi_arready(arready),
        .s_axi_rdata(rdata), .s_axi_rresp(rresp), .s_axi_rvalid(rvalid), .s_axi_rready(accept)
    );
{% endblock %}
