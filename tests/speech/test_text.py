import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsasim as rs
from rsasim.speech import english, mandarin
from rsasim.speech.readings import readings_of
from rsasim.speech.targets import find_targets
from rsasim.speech.tokens import tokenize


@given(st.text(st.sampled_from(' \n,."—$%&aB7中国人民，。“'), max_size=20))
def test_tokens_join_up_to_the_text(text):
    tokens = tokenize(text)
    assert not tokens or "".join(token.text + token.separator for token in tokens) == text
    assert tokens or not any(map(str.isalnum, text))


@pytest.mark.parametrize(
    ("written", "first", "also"),
    [
        ("2014,", "twenty fourteen", "two thousand and fourteen"),
        ("$13.60", "thirteen dollars and sixty cents", "thirteen sixty"),
        ("£0.05", "five pence", "five pence"),
        ("1,200", "one thousand two hundred", "twelve hundred"),
        ("21st", "twenty first", "twenty first"),
        ("1990s", "nineteen nineties", "nineteen nineties"),
        ("3.5%", "three point five percent", "three point five percent"),
        ("10:05", "ten oh five", "ten oh five"),
        ("007", "oh oh seven", "zero zero seven"),
        ("St.", "saint", "street"),
        ("“Café’s”", "cafe's", "cafe's"),
    ],
)
def test_readings(written, first, also):
    readings = [" ".join(words) for words in readings_of([written])[0]]
    assert (readings[0], also in readings) == (first, True)


def test_a_sum_in_millions_names_its_currency_last():
    assert [choices[0] for choices in readings_of(["$5", "million"])] == [("five",), ("million", "dollars")]


def test_each_word_gets_its_own_phonemes_though_espeak_runs_some_together():
    words = ["".join(word).replace("ˈ", "") for word in english.phonemes_of(["cup", "of", "the", "tea"], "en")]
    assert words == ["kʌp", "ɒv", "ðə", "tiː"]


def test_mandarin_syllables():
    characters = mandarin.characters_of(["2014", "年", "50%，", "女儿", "你好", "是"])
    assert characters == ["二零一四", "年", "百分之五十", "女儿", "你好", "是"]
    assert [mandarin.ipa(word) for word in mandarin.syllables_of(characters[3:])] == ["ny↓ɚ↗", "ni↗xau↓", "ʂɨ↘"]


@pytest.mark.parametrize(
    ("target", "text", "expected"),
    [
        (
            "number",
            "No one paid $13.60 for one hundred and twenty-one of them in 2014.",
            "$13.60 one hundred and twenty-one 2014.",
        ),
        ("number", "Take this one, two of those and a one-sided coin", "two"),
        ("number", "万科十分看好，一个月卖了三十套", "三十"),
        ("proper", 'Then Dr. Smith and I met Ann O\'Neil. We said "Hello" in New York.', "Smith Ann O'Neil. New York."),
        ("proper", "我明天去北京开会", "北京"),
        ("words", "New York is not Newark, and york is new.", "New York is is"),
        ("first", "— Well, then", "— Well,"),
        ("last", "Well, then!", "then!"),
    ],
)
def test_targets(target, text, expected):
    words = [token.text for token in tokenize(text)]
    assert " ".join(words[n] for n in find_targets(words, target, ["new york", "IS"], False, rs.Key(0))) == expected
