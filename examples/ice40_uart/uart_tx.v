// Sends a byte whenever `valid` and `ready` are both high.

`default_nettype none

module uart_tx #(
    parameter CLOCKS_A_BIT = 104
) (
    input  wire       clk,
    input  wire [7:0] data,
    input  wire       valid,
    output wire       ready,
    output wire       tx
);

    reg [8:0]  frame = 9'h1ff;
    reg [3:0]  bits_left = 0;
    reg [15:0] countdown = 0;

    assign ready = bits_left == 0;
    assign tx = frame[0];

    always @(posedge clk) begin
        countdown <= ready || countdown == 0 ? CLOCKS_A_BIT - 1 : countdown - 1'b1;
        if (ready && valid) begin
            frame <= {data, 1'b0};
            bits_left <= 10;
        end else if (!ready && countdown == 0) begin
            frame <= {1'b1, frame[8:1]};
            bits_left <= bits_left - 1'b1;
        end
    end

endmodule

`default_nettype wire
