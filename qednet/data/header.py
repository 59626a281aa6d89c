"""Finding the title, the header and the columns in the first records of a text file or sheet."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile

from qednet._support.errors import QedError, listed, require
from qednet.data.block import NoRows, Record, tidy_text
from qednet.data.matching import usable_widths
from qednet.data.notation import FEWEST_ROWS, is_number, is_word
from qednet.data.options import ReadOptions
from qednet.model import Columns

# pandas leaves the name of an index empty, and reads that back as "Unnamed: 0".
_INDEX_NAME = re.compile(r"(Unnamed: 0(\.[0-9]+)*)?")


@dataclass(frozen=True)
class Layout:
    title: int  # records above the table
    names: list[str] | None
    positions: list[int]  # the cells of a record that are columns of the table
    has_header: bool = False
    row_names: int | None = None  # the position of an unnamed first column that tells the rows apart
    index: tuple[int, ...] = ()  # among `positions`, the other unnamed columns at the start


def usual_width(rows: list[list[str]]) -> int:
    """Taken from the later rows, which no title reaches."""
    return Counter(map(len, reversed(rows[len(rows) // 2 :]))).most_common(1)[0][0]


def find_layout(
    head: list[Record], options: ReadOptions, expected: Columns | None, opens_with_quotes: bool
) -> Layout:
    """`head` holds tidy records, none of them blank. `expected` is what a trained model looks for."""
    start = _Start(head, options, expected)
    header = start.find_header()
    first = start.first_of_data() if header is None else header + 1
    if first == len(head):
        raise NoRows("it has a header but no rows of data")
    rows = [cells for _, cells in head[first:]]
    filled = {i for cells in rows for i, cell in enumerate(cells[: start.width]) if cell}
    require(filled, "it has no rows of data")
    if header is None:
        return Layout(first, None, _without_margins(filled, start.width, expected))

    line, (name, *names) = head[header]
    names.insert(0, name.removeprefix("# "))  # numpy.savetxt puts that before the header
    firsts = [cells[0] for cells in rows]
    is_r = opens_with_quotes or len(rows) >= FEWEST_ROWS or firsts == [str(n + 1) for n in range(len(rows))]
    if len(names) == max(filled) and is_r and _are_row_names(firsts):
        names = ["", *names]  # R's write.table leaves that column out of the header
    require(
        len(names) > max(filled) and not any(names[start.width :]),
        f"the header on line {line} has {len(names)} names, but the rows have {start.width} cells. Mend it, "
        "name the separator (--separator), or ignore the line (--skip-lines).",
    )
    positions = sorted(filled | {i for i, name in enumerate(names) if name})
    row_names = None
    firsts = [cells[positions[0]] for cells in rows if len(cells) > positions[0]]
    if len(positions) > 1 and not names[positions[0]] and _are_row_names(firsts):
        row_names = positions.pop(0)
    kept = [names[i] for i in positions]
    levels = len(list(takewhile(_INDEX_NAME.fullmatch, kept)))
    index = tuple(range(levels)) if levels + 2 <= len(kept) else ()
    numbers_repeat = len(_counting_runs(kept[levels:])) > 1  # then they cannot serve as names
    kept = [name or f"column{n}" for n, name in enumerate(kept, 1)]
    return Layout(header, None if numbers_repeat else kept, positions, True, row_names, index)


def _are_row_names(cells: list[str]) -> bool:
    """They all differ, and are no measurements. R calls the second copy of row 5 "5.1"."""
    distinct = set(cells)
    stems = (cell.partition(".")[0] for cell in cells if is_number(cell))
    return len(distinct) == len(cells) and all(stem.isdecimal() and stem in distinct for stem in stems)


def _counting_runs(cells: list[str]) -> list[int]:
    """pandas numbers unnamed columns from 0, and anew for each joined frame: 0,1,2,0 is [3, 1]."""
    runs: list[int] = []
    for cell in cells:
        if cell == "0":
            runs.append(1)
        elif runs and cell == str(runs[-1]):
            runs[-1] += 1
        else:
            return []
    return runs


def _without_margins(filled: set[int], width: int, expected: Columns | None) -> list[int]:
    """In a table with no header, an empty outer column is a margin, unless the model needs it."""
    inner = list(range(min(filled), max(filled) + 1))
    if expected is None:
        return inner
    usable = usable_widths(expected)
    if width not in usable or len(inner) not in usable:
        return list(range(width)) if width in usable else inner
    if set(range(width)) - set(inner) - ({expected.label_position} if width > expected.count else set()):
        doubt = "its first or last column is empty, and may be a margin or missing values"
        raise QedError(f"{doubt}. Remove the margin, or write NA for a missing value.")
    return inner


class _Start:
    """Tells titles, headers and data apart, by comparing the first records with the later ones."""

    def __init__(self, head: list[Record], options: ReadOptions, expected: Columns | None) -> None:
        self.lines, self.rows = [line for line, _ in head], [cells for _, cells in head]
        self.stated = options.header
        self.width = usual_width(self.rows)
        later = [cells for cells in self.rows[len(head) // 2 :] if len(cells) == self.width][-50:]
        columns = dict(enumerate(zip(*later, strict=True)))
        used = {i for i, column in columns.items() if any(column)}
        self.numeric = {i for i in used if sum(map(is_number, columns[i])) > sum(map(is_word, columns[i]))}
        self.textual = used - self.numeric
        self.fullness = max(sum(map(bool, cells)) for cells in later)
        self.later_cells = {cell for cells in later for cell in cells}

        inputs = expected.inputs if expected else ()
        self.categories = {column.category for column in inputs if column.category is not None}
        names = [column.name for column in inputs] if expected and expected.named else []
        self.feature_names, label = (
            {tidy_text(name).casefold() for name in some if name and not is_number(name)}
            for some in (names, [options.label])
        )
        self.known_names = self.feature_names | label

    def is_wide(self, index: int) -> bool:
        return 2 * sum(map(bool, self.rows[index])) > self.fullness

    def over_numbers(self, index: int) -> list[str]:
        """A record's cells in the columns that hold numbers further down."""
        return [cell for i, cell in enumerate(self.rows[index]) if i in self.numeric]

    def is_wordy(self, index: int) -> bool:
        cells = self.over_numbers(index)
        return sum(map(is_word, cells)) > sum(map(is_number, cells))

    def fits(self, index: int) -> bool:
        return len(self.rows[index]) >= self.width and not any(self.rows[index][self.width :])

    def is_comment(self, index: int) -> bool:
        return self.rows[index][0].startswith("#")

    def names_every_feature(self, index: int) -> bool:
        return len(self.feature_names) > 1 and self.feature_names <= set(map(str.casefold, self.rows[index]))

    def first_of_data(self) -> int:
        """In a table with no header, the first record that is not a title."""
        for index, cells in enumerate(self.rows):
            has_numbers = any(map(is_number, self.over_numbers(index)))
            has_new_words = any(is_word(cell) and cell not in self.later_cells for cell in cells)
            if not has_new_words or (self.fits(index) and (has_numbers or self.is_wide(index))):
                return index
        return 0

    def find_header(self) -> int | None:
        if self.stated is False:
            return None
        wide = [index for index in range(len(self.rows)) if self.is_wide(index)]
        # What is neither as wide as the table nor meant for it is a title, such as a sentence with commas.
        # Only numpy.savetxt puts a header in a comment, and it writes numbers.
        fitting = [i for i in wide if self.fits(i) and (self.numeric or not self.is_comment(i))] or wide
        first = next(filter(self.names_every_feature, fitting), fitting[0])
        if not self.is_wordy(first):
            if self._is_header_by_other_signs(first):
                return first
            above = [i for i in wide if i < first and self.is_wordy(i) and not self.is_comment(i)]
            # Words right above the data, but too few or too many, are a faulty header rather than a title.
            return above[-1] if above and self.lines[above[-1]] + 1 == self.lines[first] else None
        wordy = [first]
        for index in range(first + 1, len(self.rows)):
            if not self.fits(index) and self.is_wordy(index):
                continue
            if not self.is_wordy(index) or any(map(is_number, self.over_numbers(index))):
                break
            wordy.append(index)
        # Of several rows of words, those that a comment mark or an empty line sets off are titles.
        titles = [a for a, b in pairwise(wordy) if self.lines[a] + 1 < self.lines[b] or self.is_comment(a)]
        rest = [index for index in wordy if index > max(titles, default=-1)]
        if len(rest) > 1:
            one, other = (f"line {self.lines[index]} ({listed(self.rows[index])})" for index in rest[:2])
            raise QedError(
                f"both {one} and {other} look like a header. Ignore the title or the row of units with "
                f"--skip-lines {self.lines[rest[0]]} or --skip-lines {self.lines[rest[1]]}."
            )
        return rest[0]

    def _is_header_by_other_signs(self, index: int) -> bool:
        """For a record that has no words where the rows below have numbers, or only a few."""
        cells = self.rows[index]
        if self.stated or any(cell.casefold() in self.known_names for cell in set(cells) - self.categories):
            return True
        if self.categories & set(cells):
            return False
        below = [row for row in self.rows[index + 1 :] if len(row) >= self.width]
        counts = {i: Counter(row[i] for row in below) for i in self.textual if i < len(cells)}
        strangers = [i for i in counts if cells[i] not in counts[i]]
        if not self.numeric:
            if 2 * len(strangers) <= len(counts):
                return False
            signs = 2 if len(strangers) == len(counts) else 1
        else:
            runs = _counting_runs([cell for cell in self.over_numbers(index) if is_number(cell)])
            longest, has_word = max(runs, default=0), any(map(is_word, self.over_numbers(index)))
            # One word that never comes again, above words that all do.
            stands_out = len(below) >= 20 and any(min(counts[i].values()) > 1 for i in strangers)
            # 0,1,0 is an ordinary row of bits, unless some column never holds a bit again.
            lacks_bits = any(all(row[i] not in ("0", "1") for row in below) for i in self.numeric)
            may_count = longest >= 3 or (longest == 2 and len(below) >= FEWEST_ROWS and lacks_bits)
            signs = (len(runs) == 1 and longest >= 3) + (has_word or stands_out) or may_count
        if signs == 1:
            doubt = f"line {self.lines[index]} ({listed(cells)}) may be a header or data"
            raise QedError(f"{doubt}. Say which with --header or --no-header.")
        return signs > 1
