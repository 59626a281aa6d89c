"""Keeps a user's words from being read as Verilog, VHDL or C."""

import json
import re
import unicodedata

from qednet._support import limits
from qednet._support.errors import require
from qednet._support.wording import arg

# IEEE 1800-2017, which holds all of Verilog's. Many tools read a .v file as SystemVerilog.
_KEYWORDS = """
    accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin
    bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking
    cmos config const constraint context continue cover covergroup coverpoint cross deassign default defparam
    design disable dist do edge else end endcase endchecker endclass endclocking endconfig endfunction
    endgenerate endgroup endinterface endmodule endpackage endprimitive endprogram endproperty endsequence
    endspecify endtable endtask enum event eventually expect export extends extern final first_match for force
    foreach forever fork forkjoin function generate genvar global highz0 highz1 if iff ifnone ignore_bins
    illegal_bins implements implies import incdir include initial inout input inside instance int integer
    interconnect interface intersect join join_any join_none large let liblist library local localparam logic
    longint macromodule matches medium modport module nand negedge nettype new nexttime nmos nor
    noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority
    program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand
    randc randcase randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos
    rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared sequence
    shortint shortreal showcancelled signed small soft solve specify specparam static string strong strong0
    strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout time
    timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union unique
    unique0 unsigned until until_with untyped use uwire var vectored virtual void wait wait_order wand weak
    weak0 weak1 while wildcard wire with within wor xnor xor
"""
_SIMULATORS_WORDS = "bool wone wreal mailbox process semaphore std TOP"
# Verilator objects to a top module that has the name of one of its own signals.
_SIGNALS = "x y scores clk rst x_valid y_valid stage_valid"
VERILOG_KEYWORDS = frozenset(_KEYWORDS.split())
_RESERVED = VERILOG_KEYWORDS.union(_SIMULATORS_WORDS.split(), _SIGNALS.split())

# IEEE 1076-2008, and the two words that 1076-2019 adds.
_VHDL_KEYWORDS = """
    abs access after alias all and architecture array assert assume assume_guarantee attribute begin block
    body buffer bus case component configuration constant context cover default disconnect downto else elsif
    end entity exit fairness file for force function generate generic group guarded if impure in inertial
    inherit inout is label library linkage literal loop map mod nand new next nor not null of on open or
    others out package parameter port postponed private procedure process property protected pure range
    record register reject release rem report restrict restrict_guarantee return rol ror select sequence
    severity shared signal sla sll sra srl strong subtype then to transport type unaffected units until use
    variable view vmode vprop vunit wait when while with xnor xor
"""
# The design's name would hide or repeat these, in the core or in a wrapper that has it as a component.
_VHDL_TEMPLATES_WORDS = """
    answering aresetn axis_aclk beat_number booked changing core_valid core_y digest filled full i ieee
    integer_vector is_x look_up lut_inputs lut_shifted lut_truth natural next_result positive
    queue_bits queue_count
    queue_entries queue_entry queue_lasts queue_place queue_results read_waits reading rising_edge row
    row_ends row_threshold row_valid samples sent setting setting_signs settled shift_right std_logic
    std_logic_vector steady take threshold to_integer to_signed u u_classifier u_core u_encoder u_front_end
    weight_bits weight_list weight_of weight_width word_number work write_waits writing written
"""
VHDL_KEYWORDS = frozenset(_VHDL_KEYWORDS.split())
_VHDL_RESERVED = _RESERVED.union(VHDL_KEYWORDS, _VHDL_TEMPLATES_WORDS.split())
# The signals that a reloadable design adds to its outer modules.
_LOADING_WORDS = """
    load load_answers load_bit load_chain load_count load_open load_refused load_restart load_sending
    load_settings load_shift load_valid load_word model_id ready u_loader
"""
LOADING_WORDS = frozenset(_LOADING_WORDS.split())
_BUS_PORT = re.compile("[sm]_axis?_[a-z]+", re.IGNORECASE)

# Of C, POSIX, glibc, musl, newlib, avr-libc, the compilers, Windows and Arduino, in lower case.
_SYSTEM_HEADERS = """
    aio aliases alloca ar arduino argp argz arm_acle arm_neon assert byteswap bzlib client complex conio cpio
    cpuid crt crypt ctype curses devctl direct dirent dlfcn dos eeprom elf endian envlock envz err errno error
    execinfo expat fastmath fcntl features fenv float fmtmsg fnmatch form fstab fts ftw gconv gcov getopt glob
    grp gshadow iconv ieee754 ieeefp ifaddrs immintrin intrin inttypes io iso646 langinfo lastlog libgen
    libintl limits link locale lzma malloc math mcheck memory menu mntent monetary mqueue ncurses ndbm netdb
    new newlib nl_types nss obstack omp panel paths poll print printf proc_service process pthread pty pwd
    re_comp reent regdef regex regexp resolv sched search semaphore server setjmp sgtty shadow share signal
    spawn spi stab stdalign stdarg stdatomic stdbit stdbool stdckdint stdcountof stddef stdfix stdint stdio
    stdio_ext stdlib stdnoreturn stream string strings stropts syscall sysexits syslimits syslog tar term
    termcap termio termios tgmath thread_db threads time trace ttyent uchar ucontext udp ulimit unctrl unistd
    unwind utime utmp utmpx values varargs wait wchar wctype windows wire wordexp zlib
"""

_LONGEST_QUOTE = 100


def check_name(name: str, language: str) -> None:
    legal = legal_name(name, language=language)
    unit, underscores = ("VHDL entity", "single inner ") if language == "vhdl" else ("Verilog module", "")
    require(
        name == legal,
        f"{arg('name')} {name!r} cannot name a {unit}. Give up to {limits.MAX_NAME_LENGTH} letters, digits "
        f"and {underscores}underscores that start with a letter and are not a reserved word, "
        f"such as {legal}.",
    )


def legal_name(
    stem: str, has_optional_port: bool = False, language: str = "verilog", is_reloadable: bool = False
) -> str:
    """The nearest name that this language, SystemVerilog, C and FuseSoC take. A legal one is unchanged."""
    unaccented = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", unaccented).lstrip("_") or "net"
    if name[0].isdigit():
        name = f"net_{name}"
    name = name[: limits.MAX_NAME_LENGTH]
    if language == "vhdl":
        name = re.sub("_+", "_", name).rstrip("_")
        if name.lower() in _VHDL_RESERVED or _BUS_PORT.fullmatch(name):
            return f"{name}_net"
    if name in _RESERVED or (has_optional_port and name in ("samples", "threshold")):
        return f"{name}_net"
    return f"{name}_net" if is_reloadable and name.lower() in LOADING_WORDS else name


def header_name(name: str) -> str:
    """On an include path, a header with the name of the system's would hide it from every program."""
    return f"{name}_net.h" if name.lower() in _SYSTEM_HEADERS.split() else f"{name}.h"


def quoted(value: object) -> str:
    """A label or a column's name as one short line of JSON, which is inert in a comment."""
    if isinstance(value, str) and len(value) > _LONGEST_QUOTE:
        value = value[:_LONGEST_QUOTE] + "..."
    # Breaks up comment marks, macros, C's trigraphs, and the pragmas that make synthesis skip code.
    active = r"(?<=/)\*|\*(?=/)|`|(?<=\?)\?|(?<=translate)_|(?<=synthesis)_(?=off)"
    return re.sub(active, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value), flags=re.IGNORECASE)
