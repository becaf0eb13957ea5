"""What the text formats share: finding the frames in a file that may be compressed."""

import re
from abc import abstractmethod
from array import array
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import Any

from xopen import xopen

from .._kernels.columns import skip_lines
from ..errors import WaterprintError
from .source import CUT_SHORT, Source

IF_WHOLE = "; if its last number is whole, end the file with a line break"
CHUNK = 1 << 20  # bytes; also the longest line, and the longest stretch of blank lines
MOST_REMARKS = 1_000_000  # lines in a row that hold no atoms


def open_bytes(path: Path) -> Any:
    return xopen(path, "rb", threads=0)  # only a stream that is unpacked in this process can seek


def _is_compressed(stream: Any) -> bool:
    return not isinstance(getattr(stream, "raw", None), FileIO)


def shown(text: bytes) -> str:
    return repr(text.strip()[:80].decode(errors="replace"))


class CutShortError(Exception):
    """The file ends inside a frame. The message, if any, adds to the note that says so."""


class Lines:
    """Steps through a stream by lines, passing many at a time without making objects of them."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        # A compressed stream that breaks off loses the whole piece that was asked for.
        self._piece = 4096 if _is_compressed(stream) else CHUNK
        self._text, self._base, self._at = b"", 0, 0
        self._blank_bytes = 0
        self.broken_off = False  # whether a compressed stream lacks its end
        if self._refill() and self._text.startswith(BOM_UTF8):
            self._at = len(BOM_UTF8)

    @property
    def offset(self) -> int:
        return self._base + self._at

    def seek(self, offset: int) -> None:
        if not self._base <= offset <= self._base + len(self._text):
            self._stream.seek(offset)
            self._text, self._base = b"", offset
        self._at = offset - self._base

    def next(self) -> bytes:
        """The next line with its line break, if it has one. Empty at the end."""
        while not (end := self._text.find(b"\n", self._at) + 1) and self._refill():
            pass
        line = self._text[self._at : end or None]
        self._at += len(line)
        return line

    def whole(self) -> bytes:
        line = self.next()
        if not line.endswith(b"\n"):
            raise CutShortError
        return line

    def filled(self) -> bytes:
        """The next whole line that is not blank."""
        while (line := self.whole()).isspace():
            pass
        return line

    def peek(self) -> bytes:
        """Pass any blank lines, and return the next line without passing it."""
        while (line := self.next()).isspace():
            pass
        self._at -= len(line)
        return line

    def after_comments(self) -> bytes:
        """As `peek`, but pass the lines that start with # too."""
        for _ in range(MOST_REMARKS):
            if not (line := self.peek()).lstrip().startswith(b"#"):
                return line
            self.next()
        raise WaterprintError(f"over {MOST_REMARKS:,} lines in a row are comments")

    def rest(self) -> bytes:
        parts = [self._text[self._at :]]
        self._at = len(self._text)
        while self._refill():
            parts.append(self._text)
            self._at = len(self._text)
        if self.broken_off:
            raise WaterprintError("the compressed stream is cut short")
        return b"".join(parts)

    def skip(self, count: int) -> None:
        """Pass `count` lines that are not blank."""
        while True:
            self._at, count = skip_lines(self._text, self._at, count)
            if not count:
                return
            if not self._refill():
                raise CutShortError

    def skip_table(self, count: int) -> None:
        """Pass the lines of a table. The file may end without a line break, but not inside a number."""
        self.skip(max(count - 20, 0))
        end, left = skip_lines(self._text, self._at, min(count, 20))
        if not left:
            self._at = end
            return
        last = []
        for _ in range(min(count, 20)):
            self.peek()
            last.append(self.next())
        if last and not last[-1].endswith(b"\n") and not ends_whole(last):
            raise CutShortError(IF_WHOLE if len(last[-1].split()) == len(last[0].split()) else "")

    def _refill(self) -> bool:
        rest = self._text[self._at :]
        if len(rest) > CHUNK:
            raise WaterprintError("a line is over a megabyte long: is this a text file, with line breaks?")
        try:
            more = self._stream.read1(self._piece)
        except EOFError:
            more, self.broken_off = b"", True
        self._blank_bytes = self._blank_bytes + len(more) if more.isspace() else 0
        if self._blank_bytes > CHUNK:
            raise WaterprintError("it has over a megabyte of blank lines in a row")
        self._text, self._base, self._at = rest + more, self.offset, 0
        return bool(more)


def ends_whole(lines: Sequence[bytes]) -> bool:
    """Whether the last line has as many fields as those before it, and its last number as many digits."""
    *others, last = (line.split() for line in lines)
    if not last or not others or len(last) != len(others[-1]):
        return False
    numbers = [fields[-1] for fields in others]
    decimals = {len(number.partition(b".")[2]) for number in (*numbers, last[-1])}
    if lines[-1][-1:].isspace() or len(decimals) == 1:
        return True
    digits = [len(number.replace(b".", b"").lstrip(b"+-0")) for number in (*numbers, last[-1])]
    return digits[-1] == max(digits)


@dataclass(frozen=True)
class Heading:
    """What the index keeps of a frame."""

    size: int
    step: int | None = None
    time: float | None = None


class TextSource(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._last = -1, b""
        self._starts, self._ends = array("q"), array("q")
        sizes, steps, times = array("q"), array("q"), array("d")
        with open_bytes(path) as stream:
            lines, self.is_portable = Lines(stream), not _is_compressed(stream)
            try:
                while self.at_frame(lines):
                    start = lines.offset
                    if (heading := self.scan(lines)) is None:
                        continue
                    self._starts.append(start)
                    self._ends.append(lines.offset)
                    sizes.append(heading.size)
                    steps.extend([] if heading.step is None else [heading.step])
                    times.extend([] if heading.time is None else [heading.time])
                if lines.broken_off:
                    self.notes.append(
                        "the compressed stream is cut short; the frames before the cut are read"
                    )
            except CutShortError as cut:
                self.notes.append(f"{CUT_SHORT}{cut}")
            except WaterprintError as error:
                raise WaterprintError(f"frame {len(sizes)}: {error}") from error
        self.indexed(sizes, steps, times)

    def at_frame(self, lines: Lines) -> bool:
        """Move to where the next frame starts, if there is one."""
        return bool(lines.after_comments())

    @abstractmethod
    def scan(self, lines: Lines) -> Heading | None:
        """Pass one frame, or else lines that hold none."""

    def text(self, index: int) -> bytes:
        # The last frame is kept, since any step back unpacks a compressed file from its start.
        if self._last[0] != index:
            self.file.seek(self._starts[index])
            self._last = index, self.file.read(self._ends[index] - self._starts[index])
        return self._last[1]

    def open(self) -> Any:
        return open_bytes(Path(self.name))

    def close(self) -> None:
        super().close()
        self._last = -1, b""


def whole_number(line: bytes, meaning: str) -> int:
    if not re.fullmatch(rb"\s*\d{1,18}\s*", line):
        raise WaterprintError(f"expected {meaning}, but found {shown(line)}")
    return int(line)


def numbers_of(line: bytes, meaning: str) -> list[float]:
    try:
        return [float(word) for word in line.split()]
    except ValueError:
        raise WaterprintError(f"expected {meaning}, but found {shown(line)}") from None
