// Stands in for the board and its cable: sends each number on standard input down the line as a byte,
// and prints each byte that comes back. The line runs fast, to keep the simulation short.

`default_nettype none

module board_tb;

    localparam CLOCKS_A_BIT = 16;
    localparam SILENCE_BITS = 10;
    localparam CLOCK = 100;
    localparam BIT = CLOCKS_A_BIT * CLOCK * 101 / 100;  // no two clocks agree, so the host is 1% slow
    localparam STANDARD_INPUT = 32'h8000_0000;

    reg clk = 0, rx = 1;
    wire tx;
    always #(CLOCK / 2) clk = !clk;

    top #(.CLOCKS_A_BIT(CLOCKS_A_BIT), .SILENCE_BITS(SILENCE_BITS)) board (.clk(clk), .rx(rx), .tx(tx));

    task send(input [7:0] value);
        integer i;
        reg [9:0] frame;
        begin
            frame = {1'b1, value, 1'b0};
            for (i = 0; i < 10; i = i + 1) begin
                rx = frame[i];
                #BIT;
            end
        end
    endtask

    reg listening = 0;
    reg [7:0] outgoing, incoming;

    initial begin
        // A stray byte first, which the silence after it must clear.
        #BIT send(8'h5a);
        #(2 * CLOCK << SILENCE_BITS) listening = 1;
        while ($fscanf(STANDARD_INPUT, "%d", outgoing) == 1) send(outgoing);
        #(30 * BIT) $finish;
    end

    always @(negedge tx) if (listening) begin
        #(BIT / 2);
        repeat (8) #BIT incoming = {tx, incoming[7:1]};
        #BIT if (tx) $display("%0d", incoming);
    end

endmodule

`default_nettype wire
