"""The files that a design lists for the user's tools, and the same as Verilog for tools that read no VHDL."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import msgspec

from qednet._support.errors import QedError, require
from qednet.backends.hdl.folder import MANIFEST, read_options
from qednet.backends.hdl.languages import LANGUAGES, VERILOG
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.templates import render
from qednet.verify.toolchain.tools import Workspace

VHDL_STANDARD = "--std=08"
TRANSLATION = "translated.v"

_STEP = "vhdl-to-verilog"
# GHDL 2.0 takes a constant of several 32-bit words for 0 if only its top word is not. One more bit saves it.
_TOP_HEAVY_TABLE = re.compile(rb'(?<=look_up\()x"[0-9a-f]{8}0{8}"')
_WHOLE_WORDS_OF_0 = re.compile(r"(?:/\* (\S+?):(\d+):\d+ +\*/\n.*)?'b(?:0{32}){2,}\b")
_KEPT_WHOLE = re.compile(rb'^\s*attribute\s+keep_hierarchy\s+of\b.*"yes"', re.IGNORECASE | re.MULTILINE)
# These names go into the tools' scripts.
_PLAIN_PATH = re.compile(r"(\w[\w.-]*/)*\w[\w.-]*")
_DEFINITION = {
    "verilog": re.compile(r"\b(?:macro)?(module)(?:\s+|\s*\\)([\w$]+)"),
    "vhdl": re.compile(r"\b(entity|architecture)\s+(?:\w+\s+of\s+)?(\w+)\s+is\b"),
}
_COMMENT = {
    "verilog": re.compile(r'(//[^\n]*|/\*.*?\*/)|"(?:\\.|[^"\\\n])*"', re.DOTALL),
    "vhdl": re.compile(r'(--[^\n]*|/\*.*?\*/)|"[^"\n]*"', re.DOTALL),
}


class _Fileset(msgspec.Struct):
    file_type: str = ""
    files: list[str | dict[str, dict]] = []
    files_append: list[str | dict[str, dict]] = []


class _Target(msgspec.Struct):
    filesets: list[str] = []
    filesets_append: list[str] = []


class _Core(msgspec.Struct):
    filesets: dict[str, _Fileset]
    targets: dict[str, _Target]


def read_rtl(folder: Path) -> dict[str, bytes]:
    """The Verilog or VHDL that the FuseSoC core lists, or else the manifest, as it now stands, by path.

    Other files in rtl/ are left out. As a tool may be given rtl/*, they too may not define a module again.
    """
    options = read_options(folder)
    language, listing = LANGUAGES[options.language], folder / f"{options.name}.core"
    if listing.exists():
        names = _listed_in_core(listing)
    else:
        listing = folder / MANIFEST
        names = msgspec.json.decode(listing.read_text(encoding="utf-8-sig")).get("files", [])
        names = [name for name in map(str, names) if name.startswith("rtl/")]
    remedy = "Correct the list, or write the design again with `qed export`."
    require(names, f"{listing} lists no {language.title}. {remedy}")
    for name in names:
        require(
            _PLAIN_PATH.fullmatch(name) and name.endswith(language.suffix),
            f"{listing} lists {name!r}. The tools take only {language.suffix} files within the folder, "
            "named with letters, digits and _, and listed with no condition.",
        )
        require((folder / name).is_file(), f"{listing} lists {name}, which is missing. {remedy}")
    beside = [
        f"rtl/{path.name}" for path in sorted(folder.glob(f"rtl/[!.]*{language.suffix}")) if path.is_file()
    ]
    files = {name: (folder / name).read_bytes() for name in names + beside}
    _require_one_definition(files, options.language)
    return {name: files[name] for name in names}


def _listed_in_core(path: Path) -> list[str]:
    """The HDL files of the default target, which is what a larger design takes in."""
    try:
        core = msgspec.yaml.decode(path.read_bytes(), type=_Core)
        target, names = core.targets["default"], []
        for entry in target.filesets + target.filesets_append:
            condition, name = re.findall(r"^(?:(.*\?) *\()? *(.*?)[ )]*$", entry)[0]
            fileset = core.filesets[name]
            for file in fileset.files + fileset.files_append:
                for name, traits in ({file: {}} if isinstance(file, str) else file).items():
                    if re.search("verilog|vhdl", str(traits.get("file_type", fileset.file_type)), re.I):
                        names.append(f"{condition} ({name})" if condition else name)
    except (msgspec.DecodeError, OSError, LookupError) as error:
        cause = f"it lacks {error}" if isinstance(error, LookupError) else error
        raise QedError(f"cannot read {path}: {cause}. Write it again with `qed export`.") from None
    return names


def _require_one_definition(files: Mapping[str, bytes], language: str) -> None:
    """Of two, some tools take the first and some the last."""
    places: dict[tuple, str] = {}
    for path, content in files.items():
        code = _code_of(content, language)
        for found in _DEFINITION[language].finditer(code):
            line = code.count("\n", 0, found.start()) + 1
            place, first = f"{path}, line {line}", places.get(found.groups())
            require(
                not first,
                f"the {found[1]} {found[2]} is defined twice: in {first}, and in {place}. Remove one.",
            )
            places[found.groups()] = place


def _code_of(content: bytes, language: str) -> str:
    """The text without its comments, and VHDL in lower case. The lines keep their numbers."""
    text = content.decode("latin-1")
    code = _COMMENT[language].sub(lambda m: " " + "\n" * m[1].count("\n") if m[1] else m[0], text)
    return code.lower() if language == "vhdl" else code


def verilog_of(work: Workspace, ports: Ports, rtl: Mapping[str, bytes]) -> dict[str, bytes]:
    """Puts the design in the workspace, and returns the Verilog files to read there."""
    return translated(work, ports, rtl)[0]


def translated(work: Workspace, ports: Ports, rtl: Mapping[str, bytes]) -> tuple[dict[str, bytes], list[str]]:
    """As `verilog_of`, with any warnings that bear on the logic.

    GHDL translates VHDL. Each module keeps its entity's name, with a suffix for the values of any generics.
    """
    work.put(rtl)
    if ports.language is VERILOG:
        return dict(rtl), []
    work.put({path: _TOP_HEAVY_TABLE.sub(rb"65\g<0>", text) for path, text in rtl.items()})
    # GHDL would spell a table's index out in multiplexers, in which Yosys finds no shift register. So in the
    # cell as qednet writes it, that one line is translated here.
    if table := own_table_cell(ports, rtl):
        work.put(
            {
                table: re.sub(
                    r"chosen\s+<=[^;]*", "chosen <= entry or entries(0)", _code_of(rtl[table], "vhdl")
                )
            }
        )

    def netlist(form: str) -> tuple[str, str]:
        arguments = ["--synth", VHDL_STANDARD, f"--out={form}", *rtl, "-e", ports.top]
        log = work.run(_STEP, "ghdl", *arguments, into=TRANSLATION)
        return work.result(_STEP, TRANSLATION).decode("latin-1"), log

    verilog, log = netlist("verilog")
    verilog = _mended(verilog, netlist("raw")[0] if "// trunc" in verilog else "", rtl)
    # GHDL turns names to lower case, and drops attributes.
    name = ports.options.name
    verilog = re.sub(
        rf"^(module |  ){name.lower()}(?=\w*$|\w* \w+ \($)", rf"\g<1>{name}", verilog, flags=re.M
    )
    for path, text in rtl.items():
        if _KEPT_WHOLE.search(text):
            module = rf"^(?=module {re.escape(PurePosixPath(path).stem)}(_\d\w*)?$)"
            verilog = re.sub(module, '(* keep_hierarchy = "yes" *)\n', verilog, flags=re.M)
    if table:
        cell = rf"^(module {name}_loadable_\w+$.*?assign chosen = )\w+;"
        verilog = re.sub(cell, r"\1entries[index];", verilog, flags=re.M | re.DOTALL)
    files = {TRANSLATION: verilog.encode("latin-1")}
    work.put(files)
    warnings = re.findall(r"^(\S+?):(\d+):\d+:warning: (?!.*(?:attribute|hides) )(.*)", log, re.MULTILINE)
    inside = verilog if ports.top == ports.classifier else verilog.split(f"module {ports.top}\n")[0]
    for path, line in _WHOLE_WORDS_OF_0.findall(inside):
        warnings.append((path or TRANSLATION, line or 1, "a wide constant has become 0, perhaps wrongly"))
    return files, [f"{path}, line {line}: as GHDL reads it, {warning}" for path, line, warning in warnings]


def own_table_cell(ports: Ports, rtl: Mapping[str, bytes]) -> str | None:
    """The path of the VHDL of a loadable table, if it is as qednet writes it but for comments and spaces."""
    if (path := f"rtl/{ports.options.name}_loadable.vhd") not in rtl:
        return None
    written = render("vhdl/loadable.vhd", **ports.template_values()).encode()
    return path if _code_of(rtl[path], "vhdl").split() == _code_of(written, "vhdl").split() else None


def in_source(message: str, verilog: Mapping[str, bytes]) -> str:
    """Turns each line of the translation that a message names into the line of VHDL that it came from."""

    def origin(found: re.Match[str]) -> str:
        above = b"\n".join(verilog[TRANSLATION].split(b"\n")[: int(found[1])]).decode("latin-1")
        places = re.findall(r"/\* (\S+?):(\d+):\d+ +\*/", above)
        return ", line ".join(places[-1]) if places else "the design"

    return (
        re.sub(rf"(?<!\S){TRANSLATION}, line (\d+)", origin, message) if TRANSLATION in verilog else message
    )


def _mended(verilog: str, raw: str, rtl: Mapping[str, bytes]) -> str:
    """Makes up for faults in GHDL 2.0's Verilog. `raw` is the same netlist in GHDL's own form."""
    # `resize` keeps the sign of a number that it cuts down. The same cell fits an integer to its range,
    # where the low bits are right as they are.
    plain = [path for path, text in rtl.items() if "resize" not in _code_of(text, "vhdl")]
    for net, width in re.findall(r"%(\d+):\$o\{n\d+w(\d+)\} := \$strunc", raw):
        place = re.search(rf"/\* (\S+?):[\d:]+ +\*/\s+assign n{net}_o ", verilog)
        if place and place[1] in plain:
            continue
        cut = rf"(?<=assign n{net}_o = )(\w+)\[[\d:]+\];  // trunc"
        rest = rf", \1[{int(width) - 2}:0]" * (width != "1")
        verilog = re.sub(cut, rf"{{$signed(\1) < 0{rest}}};", verilog)
    require(
        not re.search(r'"[01]+"\[', verilog),
        "this GHDL mistranslates a weight of more than 32 bits for other tools. "
        "Export the design in Verilog, or in the lut style.",
    )
    verilog = re.sub(r'"([01XZ]+)"', lambda bits: f"{len(bits[1])}'b{bits[1]}", verilog)
    verilog = re.sub(r"(= \$signed\(\S+\)) >> ", r"\1 >>> ", verilog)
    choices = re.findall(r"^ +case \((.*?)^ +endcase", verilog, re.DOTALL | re.MULTILINE)
    require(
        all("default:" in choice or "<=" not in choice for choice in choices),
        "this GHDL drops `when others` as it translates VHDL for Yosys. "
        "Write each `case` in rtl/ with `if`, or install a later GHDL.",
    )
    return verilog
