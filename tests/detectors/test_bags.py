import re
import zlib

import pytest

from botkit.detectors.bags import BUCKETS, bags_of
from tests.odd_texts import PLAIN_URL, odd_texts

WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|[^\w\s]")


def bag(text):
    words = set(WORD.findall(PLAIN_URL.sub("http", text).lower()))
    return sorted(zlib.crc32(word.encode(errors="replace")) % BUCKETS for word in words)


@pytest.mark.parametrize(
    "texts",
    [[], [""], [" ", "\n"], ["? \ud83d \ude00"], odd_texts(5000), ["a b " * 80_000, "c", "", "d e " * 200_000, "a"]],
    ids=["none", "empty", "blank", "half emoji", "odd", "long"],
)
def test_bags_agree_with_a_pattern_that_reads_one_text_at_a_time(texts):
    rows, buckets = bags_of(texts)
    expected = [(row, bucket) for row, text in enumerate(texts) for bucket in bag(text)]
    assert list(zip(rows.tolist(), buckets.tolist(), strict=True)) == expected
