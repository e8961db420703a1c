"""A record is written the same way whether or not it holds half an emoji."""

from tests.running import botkit


def test_half_an_emoji_leaves_the_numbers_beside_it_alone():
    line = b'{"id":"1","profile":{"name":"Cut %b"},"extra":{"small":1e-7,"huge":1e999}}\n'
    cut, whole = (botkit("unify", stdin=line % ending).stdout for ending in (rb"\ud83d", b"?"))
    assert cut == whole
    assert b'"extra":{"small":1e-7,"huge":null}' in cut
