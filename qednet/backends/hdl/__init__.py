"""From a model to the text of its Verilog, test bench and manifest."""
