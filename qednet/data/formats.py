"""Which format a file has, and how to open it."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_STORED, ZipFile

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet.data.block import Block, Request
from qednet.data.options import ReadOptions


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str
    signature: bytes | None = None  # a pattern for how such a file starts
    reader: str | None = None  # as module.function
    extra: str | None = None  # that installs the reader's library
    remedy: str = "Save the table as CSV or Parquet"  # if there is no reader

    def read(self, path: Path, request: Request) -> Iterator[Block]:
        """Imports the reader by need, so that NumPy files do not wait for Arrow or openpyxl."""
        if self.reader is None:
            raise QedError(f"qednet does not read {self.name} files. {self.remedy}.")
        module, function = self.reader.split(".")
        try:
            return getattr(import_module(f"qednet.data.{module}"), function)(path, request)
        except ModuleNotFoundError as error:
            remedy = f"'qednet[{self.extra}]'" if self.extra else error.name
            raise QedError(f"reading {self.name} files needs {error.name}: pip install {remedy}") from None


_COMMENTS = rb"(?:\s*+[%#][^\n]*+)*+\s*+"
_FORMATS = (
    TEXT := Format("text", ".csv .tsv .tab .psv .txt .dat .data", reader="delimited.read_delimited"),
    ARFF := Format("ARFF", ".arff", _COMMENTS + rb"(?i:@relation)\s", "arff.read_arff"),
    LIBSVM := Format("libsvm", ".libsvm .svm .svmlight", reader="libsvm.read_libsvm"),
    NPY := Format("npy", ".npy", b"\x93NUMPY", "npy.read_npy"),
    PARQUET := Format("Parquet", ".parquet .pq .parq", b"PAR1\x15", "cells.read_parquet"),
    ROOT := Format("ROOT", ".root", b"root\0", "root.read_root", "root"),
    ZIP := Format("zip", ".zip", b"PK\x03\x04", "sources.read_zip"),
    MATLAB := Format("MATLAB", ".mat", b"MATLAB 5.0 MAT-file", "matlab.read_matlab"),
    Format("MATLAB 7.3", "", b"MATLAB 7.3 MAT-file", "hdf5.read_matlab_73", "hdf5"),
    Format("npz", ".npz", reader="npy.read_npz"),
    Format("xlsx", ".xlsx .xlsm", reader="workbook.read_workbook"),
    Format("HDF5", ".h5 .hdf5 .hdf .he5", b"\x89HDF\r\n", "hdf5.read_hdf5", "hdf5"),
    Format("WAV", ".wav .wave", rb"(?s)RIFF....WAVE", "series.read_wav"),
    TS := Format(
        "sktime", ".ts", _COMMENTS + rb"(?i:@(problemname|univariate|classlabel|data)\s)", "series.read_ts"
    ),
    Format("Excel .xls or .xlsb", ".xls .xlsb", b"\xd0\xcf\x11\xe0", remedy="Save the table as xlsx or CSV"),
    Format("OpenDocument or Numbers", ".ods .numbers", remedy="Save the table as xlsx or CSV"),
    Format("JSON", ".json .jsonl .ndjson", rb'\s*(\[\s*)?\{\s*"|\s*\[\s*(\[|[-\d.]+,)'),
    Format("XML or HTML", ".xml .html .htm", rb"(?i)\s*<(\?xml|!doctype|html|table)"),
    Format("Markdown, LaTeX, YAML or TOML", ".md .tex .yaml .yml .toml", rb"\|.*\n\| ?:?---|\\begin\{tab"),
    Format("pickle", ".pkl .pickle .joblib .pt .pth", b"\x80[\x02-\x05]"),
    Format("Arrow or Feather", ".feather .arrow .ipc", b"ARROW1\0"),
    Format("Monash forecasting", ".tsf"),
    Format("Matrix Market, Vowpal Wabbit or SQL", ".mtx .vw .sql", b"%%MatrixMarket"),
    Format("VCD, EDF, WFDB, TDMS or MDF", ".vcd .edf .bdf .hea .atr .tdms .mf4", b"TDSm"),
    Format("ORC or Avro", ".orc .avro", b"Obj\x01"),
    Format("SQLite", ".sqlite .sqlite3 .db", b"SQLite format 3\0"),
    Format("R, SPSS, Stata or SAS", ".rds .rda .rdata .sav .dta .sas7bdat .xpt"),
    Format("NetCDF or FITS", ".nc .fits", b"CDF[\x01\x02]|SIMPLE  ="),
    Format("packet capture", ".pcap .pcapng", remedy="Save a table with a row for each packet or flow"),
    Format("sound", ".flac .mp3", remedy="Save it as WAV"),
    Format("image", ".png .jpg .jpeg .bmp .tif .tiff", remedy="Save the pixels as an .npz"),
    Format("PDF", ".pdf", b"%PDF-"),
    Format("tar", ".tar .tgz", remedy="Unpack it first"),
    Format("7-Zip, RAR or Zstandard", ".7z .rar .zst", remedy="Unpack it first"),
)
_BY_SUFFIX = {suffix: format for format in _FORMATS for suffix in format.suffixes.split()}
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_BYTES = 2**16
_LIBSVM_LINE = re.compile(rb"\s*+[-+.\deE]++(\s++qid:\d++)?(\s++\d++:[-+.\deE]++)*+\s*+")


def split_name(path: Path) -> tuple[str, Format | None]:
    """Its name without the extensions of its packing and its format, and that format."""
    path = path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path
    format = _BY_SUFFIX.get(path.suffix.lower())
    return path.stem if format else path.name, format


def format_of(path: Path, options: ReadOptions) -> Format:
    """By its extension. Where that could stand for anything, as .dat does, by how the file starts."""
    format, head = split_name(path)[1] or TEXT, b""
    if format in (TEXT, MATLAB) and path.is_file():  # a pipe can be read only once
        with suppress(OSError, EOFError, lzma.LZMAError, zlib.error), path.open("rb") as file:
            head = _unpacked(file, path).read(_HEAD_BYTES)  # if it cannot be read, its reader will say why
        start = head.removeprefix(codecs.BOM_UTF8)
        format = next((f for f in _FORMATS if f.signature and re.match(f.signature, start)), format)
    if path.suffix.lower() in _UNPACKERS and format.reader and format not in (TEXT, ARFF, LIBSVM, TS):
        raise QedError(f"it is a packed {format.name} file, and only text is read packed. Unpack it first.")
    return LIBSVM if format is TEXT and options.separator is None and _is_libsvm(head) else format


def _is_libsvm(head: bytes) -> bool:
    """Each line is a label and pairs such as 3:0.5. One pair a line could as well be a time of day."""
    head = head.rpartition(b" ")[0] if len(head) == _HEAD_BYTES else head
    lines = [data for line in head.splitlines() if (data := line.partition(b"#")[0]).strip()]
    return all(map(_LIBSVM_LINE.fullmatch, lines)) and any(line.count(b":") > 1 for line in lines)


def _unpacked(file: IO[bytes], path: Path) -> IO[bytes]:
    return _UNPACKERS.get(path.suffix.lower(), lambda plain: plain)(file)


@contextmanager
def open_zip(path: Path, limit: int, remedy: str) -> Iterator[ZipFile]:
    """zipfile never unpacks more than a member declares, so the declared sizes are the ones to bound."""
    with ZipFile(path) as archive:
        size = sum(m.file_size for m in archive.infolist() if m.compress_type != ZIP_STORED) / 2**30
        fault = f"it unpacks to {size:,.1f} GiB, and the limit is {limit >> 30} GiB"
        require(size <= limit / 2**30, f"{fault}. {remedy}")
        yield archive


@contextmanager
def open_lines(path: Path, options: ReadOptions) -> Iterator[tuple[Iterator[str], Callable[[], float]]]:
    """The lines, of which a skipped one is empty; and a function that tells what share has been read."""

    def lines() -> Iterator[str]:
        for number, line in enumerate(iter(lambda: text.readline(limits.MAX_LINE_LENGTH), ""), 1):
            if number == 1 and "\0" in (line := line.removeprefix("\N{BYTE ORDER MARK}"))[:2]:
                raise UnicodeError
            if len(line) >= limits.MAX_LINE_LENGTH - 1:
                raise QedError(f"line {number} is over the limit of {limits.MAX_LINE_LENGTH:,} characters")
            yield "" if options.skip_lines and options.skips(number) else line

    try:
        with path.open("rb") as file, io.TextIOWrapper(_unpacked(file, path), options.encoding) as text:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            yield lines(), lambda: file.tell() / size if size else 0
    except UnicodeError:
        raise QedError(
            f"it is not {options.encoding} text, nor another format that qednet reads. If it is text, give "
            "--encoding: usually cp1252 for CSV from Excel on Windows, and utf-16 for its Unicode text."
        ) from None
