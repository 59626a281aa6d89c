"""What runs or prints a model: the engine, C, Verilog and VHDL."""
