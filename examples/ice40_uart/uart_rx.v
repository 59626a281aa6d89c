// Receives bytes, sampling each bit in its middle. `valid` is high for one clock a byte.

`default_nettype none

module uart_rx #(
    parameter CLOCKS_A_BIT = 104
) (
    input  wire       clk,
    input  wire       rx,
    output reg  [7:0] data,
    output reg        valid = 0
);

    localparam [3:0] START = 10, STOP = 1, IDLE = 0;

    reg [3:0]  bits_left = IDLE;
    reg [15:0] countdown = 0;

    always @(posedge clk) begin
        valid <= 0;
        if (bits_left == IDLE) begin
            countdown <= CLOCKS_A_BIT / 2 - 1;
            if (!rx) bits_left <= START;
        end else if (countdown != 0) begin
            countdown <= countdown - 1'b1;
        end else begin
            countdown <= CLOCKS_A_BIT - 1;
            // A start bit that has gone by its middle was a glitch.
            bits_left <= bits_left == START && rx ? IDLE : bits_left - 1'b1;
            if (bits_left == STOP) valid <= rx;
            else data <= {rx, data[7:1]};
        end
    end

endmodule

`default_nettype wire
