import itertools

from hypothesis import given
from hypothesis import strategies as st

from zsx.tools import job_log
from zsx.tools.job_log import JobLog, LogReader

CUT = "[… earlier output cut …]\n"


def test_a_reader_gets_each_character_once_or_is_told_of_the_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(job_log, "MAX_BYTES", 300)
    monkeypatch.setattr(job_log, "_KEPT_BYTES", 150)
    names = itertools.count()

    @given(st.lists(st.tuples(st.integers(0, 120), st.booleans()), min_size=5, max_size=30))
    def check(steps):
        log = JobLog(tmp_path / f"{next(names)}.log")
        reader, characters, unread = LogReader(log.path), map(chr, itertools.count(0x700)), ""
        for length, reads in steps:
            log.add(text := "".join(itertools.islice(characters, length)))
            log.flush()
            unread += text
            if reads:
                got = b"".join(iter(reader.read, b"")).decode()
                if got != unread:
                    assert len(unread.encode()) > 150 and got.startswith(CUT)
                    assert unread.endswith(got.removeprefix(CUT)) and len(got.encode()) > 150
                unread = ""

    check()
