// Classifies rows that arrive over a UART (8 data bits, no parity, 1 stop bit).
// A row is the core's port x, lowest byte first. The answer is one byte: the index of the class.
// With a stream's design, a row is one sample of each channel, and the answer comes when a window ends.

`default_nettype none

module top #(
    parameter CLOCKS_A_BIT = 104,  // 115,200 baud from 12 MHz
    parameter SILENCE_BITS = 20    // 2**20 clocks are 87 ms
) (
    input  wire clk,
    input  wire rx,
    output wire tx
);

    wire [7:0] row_byte, class_index;
    wire row_byte_valid, class_valid, class_ready;

    // The line knows nothing of our clock, so it passes two registers before anything looks at it.
    reg rx_sampled = 1, rx_steady = 1;
    always @(posedge clk) {rx_steady, rx_sampled} <= {rx_sampled, rx};

    // A silence resets the classifier, so a host that stopped in mid-row leaves nothing behind,
    // and the next sample of a stream starts a recording.
    // The count starts at its end, which gives the reset at power-up too.
    reg [SILENCE_BITS-1:0] silence = {SILENCE_BITS{1'b1}};
    always @(posedge clk) begin
        if (!rx_steady) silence <= 0;
        else if (!(&silence)) silence <= silence + 1'b1;
    end

    uart_rx #(.CLOCKS_A_BIT(CLOCKS_A_BIT)) receiver (
        .clk(clk), .rx(rx_steady), .data(row_byte), .valid(row_byte_valid)
    );

    // A UART cannot be told to wait. It need not be: each answer is sent in the time that one byte takes.
    /* verilator lint_off PINCONNECTEMPTY */
    classifier_axis stream (
        .axis_aclk(clk), .aresetn(!(&silence)),
        .s_axis_tdata(row_byte), .s_axis_tvalid(row_byte_valid), .s_axis_tready(), .s_axis_tlast(1'b0),
        .m_axis_tdata(class_index), .m_axis_tvalid(class_valid), .m_axis_tready(class_ready), .m_axis_tlast()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    uart_tx #(.CLOCKS_A_BIT(CLOCKS_A_BIT)) sender (
        .clk(clk), .data(class_index), .valid(class_valid), .ready(class_ready), .tx(tx)
    );

endmodule

`default_nettype wire
