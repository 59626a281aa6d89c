{% extends "vhdl/check_base.j2" %}
{% block declare %}
    -- Each row takes the same steps: reads of what should stand, then writes, then reads of the result.
    constant STEPS : positive := ${accesses | length};

    type bus_access is record
        is_write : std_logic;
        address  : natural;
        word     : std_logic_vector(31 downto 0);  -- to write, or due
    end record;
    type bus_accesses is array (0 to STEPS - 1) of bus_access;

    function widened(part : std_logic_vector) return std_logic_vector is
    begin
        return std_logic_vector(resize(unsigned(part), 32));
    end function;

{% if load %}
    signal digest : std_logic_vector(31 downto 0) := x"${"%08x" | format(first_model_id)}";
{% else %}
    constant DIGEST : std_logic_vector(31 downto 0) := x"${registers.digest}";
{% endif %}
    alias y : ${net.output_width | vector} is ${language.part("expected", 0, net.output_width)};
{% if scores %}
    alias scores : ${scores_width | vector} is ${language.part("expected", net.output_width, scores_width)};
{% endif %}
{% if threshold %}
    signal setting, held : ${registers.named.THRESHOLD.bits | vector} := (others => '0');
{% endif %}

    signal script : bus_accesses;
    signal step : natural;
    signal current : bus_access;

{% for pin in top_pins if pin.name != clock_port %}
    signal ${pin.name} : ${pin.width | vector if pin.width else "std_logic"};
{% endfor %}

    signal active, in_two, address_valid, accept, answered, step_done : std_logic;
    signal address_offered, address_taken, data_offered, data_taken, second_pass : std_logic := '0';
    signal write_stalled, read_stalled : std_logic := '0';
    signal lanes : std_logic_vector(3 downto 0);
    signal on_offer : std_logic_vector(31 downto 0);
    signal misread, unasked, refused, withdrawn : boolean;
{% endblock %}
{% block drive %}
{% from "vhdl/macros.j2" import instance %}
{% if threshold %}
    setting <= std_logic_vector(resize(signed(threshold), setting'length));
    held <= setting and not in_reset when rising_edge(clk) and (row_sent or in_reset) = '1';

{% endif %}
{% for is_write, word in accesses %}
    script(${loop.index0}) <= ('${is_write | int}', ${word.address}, widened(${language.part("DIGEST" if word.signal == "digest" else word.signal, word.lsb, word.bits)}));
{% endfor %}
{% if load %}
    digest <= operand when rising_edge(clk) and order = ORDER_EXPECT;
    current <= ('1', ${registers.named.LOADING.address}, x"00000001") when order = ORDER_BEGIN else
               ('1', ${registers.named.LOADING.address}, x"00000000") when order = ORDER_END else
               ('1', ${registers.named.LOAD.address}, operand) when order = ORDER_WORD else
               ('0', ${registers.named.DIGEST.address}, operand) when order = ORDER_EXPECT else
               ('0', ${registers.named[registers.result].address}, x"ffffffff") when order = ORDER_NONE else script(step);
    order_done <= is_order and (answered = '1' or resetting);
    load_fault <= is_order and s_axi_rvalid = '1' and s_axi_rdata /= current.word;
{% else %}
    current <= script(step);
{% endif %}

    -- With pauses, address and data come apart, and a word is written in two passes, each of some of its bytes.
    s_axi_aresetn <= not in_reset;
    active <= s_axi_aresetn when sent < ROWS else '0';
    in_two <= pausing and rows_left;
    address_valid <= active and not address_taken and (address_offered or not pausing or random(0));
    accept <= not (pausing and random(9));
    lanes <= std_logic_vector(to_unsigned(sent mod 16, 4));

    s_axi_awaddr <= std_logic_vector(to_unsigned(current.address, s_axi_awaddr'length));
    s_axi_awprot <= "000";
    s_axi_awvalid <= address_valid and current.is_write;
    s_axi_wvalid <= active and current.is_write and not data_taken and (data_offered or not pausing or random(5));
    s_axi_wstrb <= "1111" when in_two = '0' else lanes xor second_pass;
    s_axi_bready <= accept;
    s_axi_araddr <= s_axi_awaddr;
    s_axi_arprot <= "000";
    s_axi_arvalid <= address_valid and not current.is_write;
    s_axi_rready <= accept;

    bytes : for i in 0 to 3 generate
        s_axi_wdata(8 * i + 7 downto 8 * i) <= current.word(8 * i + 7 downto 8 * i) xnor s_axi_wstrb(i);
    end generate;

    answered <= accept and (s_axi_bvalid or s_axi_rvalid);
    step_done <= answered and rows_left and (second_pass or not (in_two and current.is_write));
    row_sent <= step_done when step = STEPS - 1 else '0';
    result_out <= row_sent;
    result_right <= not misread and s_axi_rdata = current.word;

    process (clk) is
    begin
        if rising_edge(clk) then
            address_offered <= address_valid;
            data_offered <= s_axi_wvalid;
            if (s_axi_awvalid and s_axi_awready) or (s_axi_arvalid and s_axi_arready) then
                address_taken <= '1';
            end if;
            if s_axi_wvalid and s_axi_wready then
                data_taken <= '1';
            end if;
            if answered then
                address_taken <= '0';
                data_taken <= '0';
                second_pass <= rows_left and not step_done;
            end if;
            if step_done then
                step <= (step + 1) mod STEPS;
                misread <= row_sent = '0' and (misread or (current.is_write = '0' and not result_right));
            end if;
            write_stalled <= s_axi_bvalid and not accept;
            read_stalled <= s_axi_rvalid and not accept;
            on_offer <= s_axi_rdata;
        end if;
    end process;

    unasked <= (s_axi_bvalid /= '0' and (current.is_write and address_taken and data_taken) /= '1')
        or (s_axi_rvalid /= '0' and (not current.is_write and address_taken) /= '1');
    refused <= (s_axi_bvalid = '1' and s_axi_bresp /= "00") or (s_axi_rvalid = '1' and s_axi_rresp /= ${"(order ?= ORDER_NONE) & '0'" if load else '"00"'});
    withdrawn <= (write_stalled = '1' and s_axi_bvalid /= '1')
        or (read_stalled = '1' and (s_axi_rvalid /= '1' or s_axi_rdata /= on_offer));
    fault <= '1' when unasked or refused or withdrawn else '0';

    ${instance("tested", "entity work." ~ top, top_pins, {clock_port: "clk"})}
{% endblock %}
