{% set period = "%.3f" | format(1000 / clock_mhz) %}
# ${top} at ${"%g" | format(clock_mhz)} MHz. Written by qednet.
{% if stream or latency %}
{% set port = "axis_aclk" if stream else "clk" %}
create_clock -name ${port} -period ${period} [get_ports ${port}]
{% else %}
# It is combinational, so the clock is virtual, and the whole path must fit in one period.
create_clock -name clk -period ${period}
set_input_delay -clock clk 0 [all_inputs]
set_output_delay -clock clk 0 [all_outputs]
{% endif %}
