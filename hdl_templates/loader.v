{% set layout = load.layout %}
{% set place_bits = (layout.column_bits - 1).bit_length() %}
{% filter commented("//") %}{% include "about/loader.j2" %}{% endfilter %}
//
{% include "preamble.j2" %}

(* keep_hierarchy = "yes" *)
module ${name}_loader (
    input  wire clk,
    input  wire load,
    input  wire load_valid,
    input  wire load_bit,
    output wire ready,
    output wire load_shift,
    output wire [${layout.chain_bits - 1}:0] load_chain
);

    localparam [31:0] WIRING = 32'h${"%08x" | format(layout.wiring_id)};
    localparam [31:0] POLYNOMIAL = 32'h${"%08x" | format(load.polynomial)};
    localparam [6:0] HEAD = 7'd${64 - layout.columns};  // so that the top bit of column tells the end

    reg [${layout.chain_bits - 1}:0] load_staged = ${layout.chain_bits}'h${"%x" | format(load.chain)};
    reg [${place_bits - 1}:0] load_place = ${place_bits}'d0;  // in the column
    reg [6:0] load_column = HEAD;
    reg [31:0] load_remainder = 32'd0;
    reg load_armed = 1'b0;    // load has been low, so it is no pin that floats or is pulled high
    reg load_ended = 1'b0;    // a column has just ended
    reg load_heading = 1'b1;  // the head column is yet to be judged
    reg load_writing = 1'b0;  // it was for this wiring
    reg load_whole = 1'b1;
    reg load_ready = 1'b1;

    wire idle, ends, restarts, fits;
    wire done = load_column[6];
    wire take = !idle && load_valid && !done;
    wire opens = load_ended && load_heading && fits;

    // Without these cuts, Yosys builds each of them again for every register that reads it.
    ${name}_cut #(.WIDTH(1)) idle_cut (.d(!(load && load_armed)), .q(idle));
    ${name}_cut #(.WIDTH(1)) ends_cut (.d(take && load_place == ${place_bits}'d${layout.column_bits - 1}), .q(ends));
    ${name}_cut #(.WIDTH(1)) restarts_cut (.d(idle || ends), .q(restarts));
    ${name}_cut #(.WIDTH(1)) fits_cut (.d(load_remainder == WIRING), .q(fits));

    always @(posedge clk) begin
        if (!load) load_armed <= 1'b1;
        if (!idle) begin
            if (take) load_remainder <= {load_remainder[30:0], load_bit} ^ (POLYNOMIAL & {32{load_remainder[31]}});
            if (ends) load_column <= load_column + 7'd1;
            if (load_ended) load_heading <= 1'b0;
            if (opens) load_writing <= 1'b1;
            load_ready <= 1'b0;
        end else begin
            load_remainder <= 32'd0;
            load_column <= HEAD;
            load_heading <= 1'b1;
            load_writing <= 1'b0;
            load_ready <= load_whole;
        end
        if (restarts) load_place <= ${place_bits}'d0;
        else if (take) load_place <= load_place + ${place_bits}'d1;
        load_ended <= ends;
        if (!idle && opens) load_whole <= 1'b0;
        else if (load_writing && done && fits) load_whole <= 1'b1;
        if (load_writing && take) load_staged <= {load_staged[${layout.chain_bits - 2}:0], load_bit};
    end

    assign ready = load_ready;
    assign load_shift = load_writing && load_ended && !done;
    assign load_chain = load_staged;

endmodule

`default_nettype wire
