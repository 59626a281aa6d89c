{% from "vhdl/macros.j2" import component, entity, instance, port_clause %}
{% filter commented("--") %}{% include "about/axil.j2" %}{% endfilter %}
{% set top_bit = registers.address_width - 1 %}
--
-- ${origin}

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

${entity(top, port_clause(top_pins))}

architecture rtl of ${top} is

    ${component(classifier, port_clause(classifier_pins))}

{% if load %}
    signal digest, model_id, load_word : std_logic_vector(31 downto 0);
    signal load_open : std_logic_vector(0 downto 0);
    signal load_count : unsigned(4 downto 0) := (others => '1');
    signal load_sending, load_bit, load_answers, load_refused, ready${", y_valid" if latency else ""} : std_logic;
{% else %}
    constant DIGEST : std_logic_vector(31 downto 0) := x"${registers.digest}";
{% endif %}

    signal write_waits, read_waits, writing, reading, written, answering, settled : std_logic;
{% if latency %}
    signal changing${", steady" if threshold else ""} : std_logic;
{% endif %}
    signal row : ${row_width | vector};
{% if threshold %}
{% set setting_width = registers.named.THRESHOLD.bits %}
    signal setting : ${setting_width | vector};
    signal threshold : ${threshold.width | vector};
    alias setting_signs is setting(${setting_width - 1} downto ${threshold.width - 1});
{% endif %}
    signal y : ${net.output_width | vector};
{% if scores %}
    signal scores : ${scores_width | vector};
{% endif %}

begin

    -- ---- taking turns
    --
    -- An access is seen on one clock and taken on the next. A waiting read holds writes back, so that the
    -- result can settle, and they get their turn while it is answered.

    write_waits <= s_axi_awvalid and s_axi_wvalid and not writing and (not written or s_axi_bready)${" and not load_sending" if load else ""};
    read_waits <= s_axi_arvalid and not answering;

    process (s_axi_aclk) is
    begin
        if rising_edge(s_axi_aclk) then
            if s_axi_aresetn = '0' then
                writing <= '0';
                reading <= '0';
                written <= '0';
                answering <= '0';
            else
                writing <= write_waits and not read_waits;
                reading <= read_waits and not reading and not writing and settled;
                written <= writing or (written and not s_axi_bready);
                answering <= reading or (answering and not s_axi_rready);
            end if;
        end if;
    end process;

    s_axi_awready <= writing;
    s_axi_wready <= writing;
    s_axi_bvalid <= s_axi_aresetn and written;
    s_axi_bresp <= "00";
    s_axi_arready <= reading;
    s_axi_rvalid <= s_axi_aresetn and answering;
    s_axi_rresp <= ${"load_refused & '0'" if load else '"00"'};

    -- ---- writing

    process (s_axi_aclk) is
        variable word_number : unsigned(${top_bit - 2} downto 0);
    begin
        if rising_edge(s_axi_aclk) then
            word_number := unsigned(s_axi_awaddr(${top_bit} downto 2));
            if s_axi_aresetn = '0' then
                row <= (others => '0');
{% if load %}
                load_open <= "0";
                load_word <= (others => '0');
{% endif %}
{% if threshold %}
                setting <= (others => '0');
{% endif %}
            elsif writing = '1' then
{% for word in registers.words_to("write") %}
                if word_number = ${word.number} then
{% for low, width in word.lanes %}
                    if s_axi_wstrb(${low // 8}) = '1' then ${language.part(word.signal, word.lsb + low, width)} <= ${language.part("s_axi_wdata", low, width)}; end if;
{% endfor %}
                end if;
{% endfor %}
            end if;
        end if;
    end process;

{% if load %}
    -- ---- loading
    --
    -- Each word goes to the loader a bit at a time, and the next write waits for that. With no whole model, a
    -- read of the result does not wait. It is refused.

    process (s_axi_aclk) is
    begin
        if rising_edge(s_axi_aclk) then
            if s_axi_aresetn = '0' then
                load_sending <= '0';
            elsif writing = '1' then
                load_sending <= '0';
                if unsigned(s_axi_awaddr(${top_bit} downto 2)) = ${registers.words("LOAD")[0].number} then load_sending <= '1'; end if;
            elsif load_count = 0 then
                load_sending <= '0';
            end if;
            if load_sending = '1' then load_count <= load_count - 1; else load_count <= (others => '1'); end if;
            load_answers <= ready${" and y_valid" if latency else ""};
        end if;
    end process;

    load_bit <= shift_right(unsigned(load_word), to_integer(load_count))(0);
    digest <= model_id when ready = '1' else (others => '0');

{% endif %}
    -- ---- classifying

{% if threshold %}
    -- Saturation takes a clock of its own, so that it lengthens no path through the core.
    process (s_axi_aclk) is
    begin
        if rising_edge(s_axi_aclk) then
            if (and setting_signs) = '1' or (or setting_signs) = '0' then
                threshold <= setting(${threshold.width - 1} downto 0);
            elsif setting(${setting_width - 1}) = '1' then
                threshold <= ${threshold.lowest | bit_string(threshold.width)};
            else
                threshold <= ${threshold.highest | bit_string(threshold.width)};
            end if;
{% if latency %}
            steady <= not changing;
{% endif %}
        end if;
    end process;

{% endif %}
{% if latency %}
    -- A write clears the valid bits, so y_valid tells when the new row has come through.
    changing <= not s_axi_aresetn or writing;
{% if load %}
    settled <= y_valid or not ready;
{% endif %}
{% else %}
    settled <= '1';
{% endif %}

    ${instance("u_classifier", classifier, classifier_pins, {
        "clk": "s_axi_aclk", "rst": "changing", "x_valid": "steady" if threshold else "'1'",
        "y_valid": "y_valid" if load else "settled", row_port: "row",
        "load": "load_open(0)", "load_valid": "load_sending"
    })}

    -- ---- reading

    process (s_axi_aclk) is
        variable word_number : unsigned(${top_bit - 2} downto 0);
    begin
        if rising_edge(s_axi_aclk) then
            word_number := unsigned(s_axi_araddr(${top_bit} downto 2));
            if reading = '1' then
                s_axi_rdata <= (others => '0');
{% for word in registers.words_to("read") %}
{% set signal = "DIGEST" if word.signal == "digest" and not load else word.signal %}
                if word_number = ${word.number} then ${language.part("s_axi_rdata", 0, word.bits)} <= ${language.part(signal, word.lsb, word.bits)}; end if;
{% endfor %}
{% if load %}
                load_refused <= '0';
{% for word in registers.words(registers.result, "SCORES") %}
                if word_number = ${word.number} and load_answers = '0' then load_refused <= '1'; s_axi_rdata <= (others => '1'); end if;
{% endfor %}
{% endif %}
            end if;
        end if;
    end process;

end architecture;
