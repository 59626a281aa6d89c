"""A small netlist between the model and the Verilog text, with passes that lower, cost and pipeline it."""
