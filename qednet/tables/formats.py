"""Which format a file has, and which reader takes it."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from qednet.errors import QedError, require
from qednet.tables.request import Request
from qednet.tables.table import Table


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str
    signature: bytes | None = None  # a pattern for how such a file starts
    reader: str | None = None  # as module.function
    extra: str | None = None  # that installs the reader's library
    remedy: str = "Save the table as CSV or Parquet"  # if there is no reader

    def read(self, path: Path, request: Request) -> Iterator[Table]:
        """Imports the reader by need, so that NumPy files do not wait for Arrow or openpyxl."""
        if self.reader is None:
            raise QedError(f"qednet does not read {self.name} files. {self.remedy}.")
        module, function = self.reader.split(".")
        try:
            reader = getattr(import_module(f"qednet.tables.{module}"), function)
        except ModuleNotFoundError as error:
            remedy = f"'qednet[{self.extra}]'" if self.extra else error.name
            raise QedError(f"reading {self.name} files needs {error.name}: pip install {remedy}") from None
        return reader(path, request)


_COMMENTS = rb"(?:\s*+[%#][^\n]*+)*+\s*+"
TEXT = Format("text", ".csv .tsv .tab .psv .txt .dat .data", reader="delimited.read_delimited")
ARFF = Format("ARFF", ".arff", _COMMENTS + rb"(?i:@relation)\s", "arff.read_arff")
LIBSVM = Format("libsvm", ".libsvm .svm .svmlight", reader="libsvm.read_libsvm")
NPY = Format("npy", ".npy", b"\x93NUMPY", "npy.read_npy")
PARQUET = Format("Parquet", ".parquet .pq .parq", b"PAR1\x15", "parquet.read_parquet")
ROOT = Format("ROOT", ".root", b"root\0", "root.read_root", "root")
ZIP = Format("zip", ".zip", b"PK\x03\x04", "archive.read_zip")
_MATLAB = Format("MATLAB", ".mat", b"MATLAB 5.0 MAT-file", "matlab.read_matlab")
_MATLAB_73 = Format("MATLAB 7.3", "", b"MATLAB 7.3 MAT-file", "hdf5.read_matlab_73", "hdf5")
_UNPACK = "Unpack it first"
_FORMATS = (
    TEXT,
    ARFF,
    LIBSVM,
    NPY,
    PARQUET,
    ZIP,
    _MATLAB,
    _MATLAB_73,
    Format("npz", ".npz", reader="npy.read_npz"),
    Format("xlsx", ".xlsx .xlsm", reader="workbook.read_workbook"),
    Format("HDF5", ".h5 .hdf5 .hdf .he5", b"\x89HDF\r\n", "hdf5.read_hdf5", "hdf5"),
    ROOT,
    Format("Excel .xls or .xlsb", ".xls .xlsb", b"\xd0\xcf\x11\xe0", remedy="Save the table as xlsx or CSV"),
    Format("OpenDocument", ".ods", remedy="Save the table as xlsx or CSV"),
    Format("Numbers", ".numbers", remedy="Save the table as xlsx or CSV"),
    Format("JSON", ".json .jsonl .ndjson", rb'\s*(\[\s*)?\{\s*"|\s*\[\s*(\[|[-\d.]+,)'),
    Format("XML or HTML", ".xml .html .htm", rb"(?i)\s*<(\?xml|!doctype|html|table)"),
    Format("pickle", ".pkl .pickle .joblib .pt .pth", b"\x80[\x02-\x05]"),
    Format("Arrow or Feather", ".feather .arrow .ipc", b"ARROW1\0"),
    Format(
        "sktime .ts or .tsf",
        ".ts .tsf",
        _COMMENTS + rb"(?i:@(problemname|timestamps|univariate|classlabel|data)\s)",
        remedy="Save it as CSV, with a series and its label in each row",
    ),
    Format("Matrix Market", ".mtx", b"%%MatrixMarket"),
    Format("Vowpal Wabbit", ".vw"),
    Format("YAML or TOML", ".yaml .yml .toml"),
    Format("SQL", ".sql"),
    Format("Markdown or LaTeX", ".md .tex", rb"\|.*\n\| ?:?---|\\begin\{tab"),
    Format("point cloud", ".ply .pcd", rb"ply\s+format |# \.PCD"),
    Format("sequence or variant", ".fasta .fastq .vcf", b"##fileformat=VCF"),
    Format("VCD", ".vcd", rb"\s*\$(date|version|timescale)\s"),
    Format("EDF, WFDB, TDMS, MDF or FITS", ".edf .bdf .hea .atr .tdms .mf4 .fits", b"TDSm|SIMPLE  ="),
    Format("ORC", ".orc"),
    Format("Avro", ".avro", b"Obj\x01"),
    Format("SQLite", ".sqlite .sqlite3 .db", b"SQLite format 3\0"),
    Format("R data", ".rds .rda .rdata"),
    Format("SPSS, Stata or SAS", ".sav .dta .sas7bdat .xpt"),
    Format("NetCDF", ".nc", b"CDF[\x01\x02]"),
    Format("packet capture", ".pcap .pcapng", remedy="Save a table with a row for each packet or flow"),
    Format("sound", ".wav .flac .mp3", remedy="Save the samples or their features as an .npz"),
    Format("image", ".png .jpg .jpeg .bmp .tif .tiff", remedy="Save the pixels as an .npz"),
    Format("PDF", ".pdf", b"%PDF-"),
    Format("tar", ".tar .tgz", remedy=_UNPACK),
    Format("7-Zip, RAR or Zstandard", ".7z .rar .zst", remedy=_UNPACK),
)
_BY_SUFFIX = {suffix: format for format in _FORMATS for suffix in format.suffixes.split()}
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_HEAD_BYTES = 2**16
_LIBSVM_LINE = re.compile(rb"\s*+[-+.\deE]++(\s++qid:\d++)?(\s++\d++:[-+.\deE]++)*+\s*+")


def unpacked(file: IO[bytes], path: Path) -> IO[bytes]:
    return _UNPACKERS.get(path.suffix.lower(), lambda plain: plain)(file)


def bare_name(path: Path) -> str:
    """Without the extensions of its format and its packing."""
    return _unpacked_name(path).stem if stated_format(path) else _unpacked_name(path).name


def stated_format(path: Path) -> Format | None:
    return _BY_SUFFIX.get(_unpacked_name(path).suffix.lower())


def _unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path


def format_of(path: Path, may_be_libsvm: bool = True) -> Format:
    """By its extension. Where that could stand for anything, as .dat does, by how the file starts."""
    format = stated_format(path) or TEXT
    if format in (TEXT, _MATLAB) and path.is_file():  # a pipe can be read only once
        head = b""
        # If it cannot be read, its reader will say why.
        with suppress(OSError, EOFError, lzma.LZMAError, zlib.error), path.open("rb") as file:
            head = unpacked(file, path).read(_HEAD_BYTES)
        start = head.removeprefix(codecs.BOM_UTF8)
        if signed := [other for other in _FORMATS if other.signature and re.match(other.signature, start)]:
            format = signed[0]
        elif format is TEXT and may_be_libsvm and _is_libsvm(head):
            format = LIBSVM
    require(
        path.suffix.lower() not in _UNPACKERS or format in (TEXT, ARFF, LIBSVM) or not format.reader,
        f"it is a packed {format.name} file, and only text is read packed. {_UNPACK}.",
    )
    return format


def _is_libsvm(head: bytes) -> bool:
    """Each line is a label and pairs such as 3:0.5. One pair a line could as well be a time of day."""
    if len(head) == _HEAD_BYTES:
        head = head.rpartition(b" ")[0]
    lines = [data for line in head.splitlines() if (data := line.partition(b"#")[0]).strip()]
    return all(map(_LIBSVM_LINE.fullmatch, lines)) and any(line.count(b":") > 1 for line in lines)
