"""Seeded texts made of the pieces on which two ways of reading Unicode are likeliest to disagree."""

import re
from random import Random

PLAIN_URL = re.compile(r"(?:https?://|\bwww\.)[!#-&(-;=?-~]*[\w/=#%+~-]", re.IGNORECASE | re.ASCII)

_WORDS = """
http:// HTTPS:// httpſ:// www. WwW. t.co/x bit.ly x.org @ ＠ # ＃ me@a.b & / _ . - ( ) ? a Z w h
buy Sale deals FREE f4f clic\u212a giveaways promotion followback airdrop earn shop
İ ı ß Σ ΑΣ ǅ ſ é e\u0301 \u0345 ² ½ ٣٤٥ ① 7 12345 0123456789 ４
я мир 中 国人 か カ ー ・ \u3040 한 ก क ि ع א \U00020000 \U00017000 ª
🎉 🏽 ❤ \ufe0f \u200d ⭐ 🇧 🇷 🇧🇷 \ud83d \ude00 \uffff \U0010ffff
"""
_PHRASES = "order now", "dm me", "DM for", "sign up", "follow back", "make money"
_PIECES = [*_WORDS.split(), *_PHRASES, *"\t\n\r\0\x1c\x1f\x85\xa0\u2028\u3000\u200b\ufeff", *" " * 12]


def odd_texts(count, seed=0):
    random = Random(seed)

    def piece():
        return random.choice(_PIECES) if random.random() < 0.95 else chr(random.randrange(0x20000))

    return ["".join(piece() for _ in range(random.randrange(9))) for _ in range(count)]
