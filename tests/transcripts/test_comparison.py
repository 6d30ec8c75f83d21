import itertools
import random

import kaldialign
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

import rsasim as rs
from rsasim.transcripts.lattice import closest, said, sequence
from tests.helpers import rows

TASK = rs.Transcription()
LEADERBOARD = rs.Transcription(normalizer="leaderboard")
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]

SAME = [
    ("en", "SIX EIGHT THREE SIX ZERO TWO SEVEN", "6-8-3-6-0-27."),
    ("en", "four one five five five five zero one three two", "415 555 0132"),
    ("en", "four one five five five five oh one three two", "(415) 555-0132"),
    ("en", "meet at ten thirty", "Meet at 10:30."),
    ("en", "MAY FOURTH EIGHTEEN NINETY TWO", "May 4, 1892."),
    ("en", "the CO2 level", "the c o two level"),
    ("en", "the archaeology class", "the archeology class"),
    ("en", "one eight hundred five five five one two one two", "1-800-555-1212"),
    ("en", "one eight hundred five five five one two one two", "18005551212"),
    ("en", "thirteen dollars and sixty cents", "$13.60"),
    ("en", "one and a half million dollars", "$1.5 million"),
    ("en", "$1.5m", "$1,500,000"),
    ("en", "three o'clock", "3:00"),
    ("en", "3 p.m.", "3:00 PM"),
    ("en", "half past ten", "10:30"),
    ("en", "ten oh five am", "10:05am"),
    ("en", "the nineteen nineties", "the 1990s"),
    ("en", "the 1990's", "the 1990s"),
    ("en", "twenty first", "21st"),
    ("en", "five percent", "5%"),
    ("en", "5 per cent", "5%"),
    ("en", "a hundred and five", "105"),
    ("en", "one hundred and five", "one hundred five"),
    ("en", "double five oh", "550"),
    ("en", "minus five degrees", "-5°"),
    ("en", "five to ten", "5-10"),
    ("en", "two and a half", "2 1/2"),
    ("en", "2½", "2.5"),
    ("en", "Henry the eighth", "Henry VIII"),
    ("en", "[noise] hello <unk> there (laughs)", "Hello there."),
    ("en", "hello", "[BLANK_AUDIO] hello ♪"),
    ("en", "in twenty twenty five people came", "In 2020, 5 people came"),
    ("en", "the fourth of July", "4 July"),
    ("en", "ten thirty", "10.30"),
    ("en", "10:30", "10.30"),
    ("en", "1,000", "1000"),
    ("en", "1,234.56", "1234.56"),
    ("en", "point five", ".5"),
    ("en", "five kilometers", "5 km"),
    ("en", "5 mm", "five millimetres"),
    ("en", "two thousand and five", "2005"),
    ("en", "twenty five hundred", "2,500"),
    ("en", "nineteen oh five", "1905"),
    ("en", "one nine two dot one six eight dot zero dot one", "192.168.0.1"),
    ("en", "W O O D", "W-O-O-D"),
    ("en", "U S A", "U.S.A."),
    ("en", "covid nineteen", "COVID-19"),
    ("en", "R and D", "R&D"),
    ("en", "fifty cents", "$0.50"),
    ("en", "it's colour", "it is color"),
    ("en", "plus four four two oh", "+44 20"),
    ("en", "one hundred thousand", "100 000"),
    ("en", "10 20 30", "ten twenty thirty"),
    ("en", "five point five to six percent", "5.5-6%"),
    ("en", "I have 2 dogs. 3 cats.", "I have two dogs three cats"),
    ("en", "one hundred and first", "101st"),
    ("en", "May fourth eighteen ninety two", "5/4/1892"),
    ("en", "March seven", "March 7th"),
    ("en", "café", "cafe"),
    ("en", "the(2) end {NOISE}", "the end"),
    ("en", "R H N G A fifty four eighty three", "RHNGA 5483."),
    ("de", "neunzehnhundertdreiundsechzig", "1963"),
    ("de", "neunzehn hundert dreiundsechzig", "1963"),
    ("de", "um zehn Uhr dreißig", "um 10:30 Uhr"),
    ("de", "um zehn Uhr dreißig", "um 10.30 Uhr"),
    ("de", "um acht Uhr", "um 8:00 Uhr"),
    ("de", "am dritten Mai", "am 3. Mai"),
    ("de", "drei Komma fünf Prozent", "3,5 %"),
    ("de", "dreizehn Euro sechzig", "13,60 €"),
    ("de", "tausendfünfhundert", "1.500"),
    ("de", "STRASSE", "Straße"),
    ("de", "eine Katze", "1 Katze"),
    ("de", "hallo", "* Musik * hallo"),
    ("de", "dritter Mai neunzehnhundertdreiundsechzig", "03.05.1963"),
    ("de", "Sil\xadben\u200b", "Silben"),
    ("fr", "quatre-vingt-dix", "90"),
    ("fr", "dix heures trente", "10h30"),
    ("fr", "le premier mai", "le 1er mai"),
    ("fr", "deux millions cinq cent mille", "2 500 000"),
    ("fr", "l'eau", "l’ eau"),
    ("fr", "dix-neuvième siècle", "XIXe siècle"),
    ("fr", "vingt et un pour cent", "21 %"),
    ("fr", "zéro six douze trente-quatre", "06 12 34"),
    ("es", "veintiún años", "21 años"),
    ("es", "mil novecientos noventa", "1990"),
    ("es", "primero", "1º"),
    ("ru", "в двух тысячах километров", "в 2000 километров"),
    ("ru", "пятый", "5-й"),
    ("ru", "ещё", "еще"),
    ("ru", "в тысяча девятьсот шестьдесят третьем году", "в 1963 году"),
    ("ru", "пять процентов", "5%"),
    ("ru", "за́мок", "замок"),
    ("tr", "Işık söndü", "ışık söndü"),
    ("tr", "İyi", "iyi"),
    ("tr", "yüzde beş", "%5"),
    ("tr", "bin dokuz yüz altmış üçte", "1963'te"),
    ("zh", "二零一四年 增长 了 百分之 五", "2014年增長了5%。"),
    ("zh", "两个", "2个"),
    ("zh", "十点三十分", "10:30"),
    ("zh", "三点五", "3.5"),
    ("zh", "幺三八", "138"),
    ("zh", "两千", "2000"),
    ("ja", "三人", "3人"),
    ("ja", "二千二十年", "２０２０年"),
    ("ko", "삼 개", "3개"),
    ("ko", "천구백육십삼년", "1963년"),
    ("hi", "पाँच", "५"),
    ("hi", "25", "२५"),
    ("ar", "ذَهَبَ الوَلَدُ إِلَى السُّوقِ", "ذهب الولد إلى السوق"),
    ("ar", "خمسة", "٥"),
    ("th", "ยี่สิบเอ็ด", "21"),
    ("th", "๒๑", "21"),
    ("bn", "২৫", "25"),
    ("bn", "1,000", "1000"),
    ("he", "שָׁלוֹם", "שלום"),
    ("fa", "می\u200cروم", "ميروم"),
    ("ml", "അവന്\u200d", "അവൻ"),
    ("en", "IN EIGHTEEN HUNDRED AND SIXTY TWO", "in 1862"),
    ("en", "fifteen hundred and fifty dollars", "$1,550"),
    ("nl", "negentienhonderd vierentachtig", "1984"),
    ("hi", "उन्नीस सौ सैंतालीस", "1947"),
    ("fr", "dix mille euros", "10 000 €"),
    ("de", "zehntausend Kilometer", "10 000 km"),
    ("en", "hello", "(upbeat music playing in the background now) hello (Speaker 1) [1]"),
    ("en", "(( i think that is what he may have said then )) yes", "yes"),
    ("es", "diez mil dólares", "$10,000"),
    ("es", "10,000", "10.000"),
    ("en", "Henry the fifth", "Henry V"),
    ("zh", "三分之一", "1/3"),
    ("en", "twenty twenty's results", "2020's results"),
    ("en", "thirty five mm", "35 mm"),
    ("tr", "IPHONE Instagram", "iphone instagram"),
    ("vi", "hoà", "hòa"),
    ("fr", "vingt heures", "20h"),
    ("de", "zwölf Euro fünfzig", "12,50 Euro"),
    ("de", "zwanzigjährige", "20-jährige"),
    ("pt", "dez reais", "R$ 10"),
    ("it", "il dieci per cento", "il 10%"),
    ("it", "il primo maggio", "il 1° maggio"),
    ("zh", "一万二千", "1.2万"),
    ("zh", "十点半", "10:30"),
    ("hi", "पांच ज़रूर", "पाँच जरूर"),
    ("en", "a dollar", "$1"),
    ("en", "fifty thousand", "50K"),
    ("en", "september eleventh", "Sept. 11"),
    ("en", "A.I.", "AI"),
    ("en", "because_1", "because"),
    ("ko", "삼 점 오", "3.5"),
    ("en", "3-4 days", "3 to 4 days"),
    ("en", "12 34", "1234"),
    ("en", "1-5-2-3-6", "15236"),
    ("en", "3-4", "3, 4"),
    ("fr", "deux cent", "200"),
    ("en", "hello", "hello < unk >"),
]
DIFFERENT = [
    ("en", "one two million", "1.2 million"),
    ("en", "3-4 days", "34 days"),
    ("en", "3/4 cup", "34 cup"),
    ("en", "1/12/2020", "11/2/2020"),
    ("en", "2-1", "21"),
    ("en", "5-10%", "510%"),
    ("en", "1 1/2", "11/2"),
    ("en", "3:00", "300"),
    ("en", "120", "1:20"),
    ("en", "2.1.3", "21.3"),
    ("en", "thirty five thousand dollars", "$305,000"),
    ("en", "thirty five thousand", "305000"),
    ("en", "forty two hundred", "40,200"),
    ("en", "$5", "five us"),
    ("en", "xi jinping", "eleven jinping"),
    ("fr", "soixante-dix", "6010"),
    ("fr", "la vie est belle", "la six est belle"),
    ("es", "diez dólares", "$10,000"),
    ("zh", "十点三", "10:30"),
    ("zh", "他说", "他说（这是一个很长的句子但是模型编造了这些内容）"),
    ("en", "my number is (415) 555 0132", "my number is 555 0132"),
    ("en", "pin 0042", "pin 42"),
    ("en", "13.60", "1360"),
    ("en", "1.5", "15"),
    ("en", "21", "201"),
    ("en", "20 1", "21"),
    ("en", "twenty one", "201"),
    ("en", "805", "8005"),
    ("en", "two hundred", "2100"),
    ("en", "-5", "5"),
    ("en", "fifteen", "50"),
    ("en", "one two", "twelve"),
    ("en", "$5", "£5"),
    ("en", "1000", "100"),
    ("en", "10:30", "10:13"),
    ("en", "5th", "5"),
    ("en", "10:05", "105"),
    ("en", "twenty five", "20.5"),
    ("en", "1,000", "1.000"),
    ("en", "100 5", "105"),
    ("en", "$13.60", "$1360"),
    ("en", "काम on it", "कीमा on it"),
    ("en", "he left (as all of us had always known he would)", "he left"),
    ("de", "3,5", "35"),
    ("de", "1.500", "1,5"),
    ("de", "um acht Uhr", "acht Uhr"),
    ("de", "schon", "schön"),
    ("de", "drei Kinder", "dritte Kinder"),
    ("zh", "210", "20"),
    ("zh", "二十", "210"),
    ("pt", "comprei um livro", "comprei livro"),
    ("vi", "má", "mà"),
    ("fr", "où", "ou"),
    ("fr", "Dr Martin", "doctor Martin"),
    ("tr", "ılık", "ilik"),
]


@pytest.mark.parametrize(("language", "one", "other"), SAME)
def test_two_ways_to_write_the_same_speech_are_no_error(language, one, other):
    assert TASK.count(one, other, language)[0] == 0
    assert TASK.count(other, one, language)[0] == 0


@pytest.mark.parametrize(("language", "one", "other"), DIFFERENT)
def test_other_speech_is_an_error(language, one, other):
    assert TASK.count(one, other, language)[0] > 0
    assert TASK.count(other, one, language)[0] > 0


def test_no_output_is_an_error_for_every_word():
    for language, _, text in SAME:
        errors, words = TASK.count(text, "", language)
        assert errors == words > 0


@pytest.mark.parametrize(
    "output", ["683-6127", "6836127", "six eight three six one two seven", "683 627", "68 36 00 27"]
)
def test_one_wrong_digit_is_one_error_however_it_is_written(output):
    assert TASK.count("SIX EIGHT THREE SIX ZERO TWO SEVEN", output) == (1, 7)


def grouped(digits, rng):
    mark = rng.choice(["-", " ", ", "])
    return "".join(digit + mark * (rng.random() < 0.3) for digit in digits[:-1]) + digits[-1]


@given(st.text("0001234567", min_size=2, max_size=12), st.integers(0, 1000))
def test_digits_may_be_regrouped_and_none_may_go(digits, seed):
    rng = random.Random(seed)
    place = rng.randrange(len(digits))
    lacking = digits[:place] + digits[place + 1 :]
    spoken = " ".join(DIGITS[int(digit)] for digit in digits)
    assert TASK.count(spoken, grouped(digits, rng), "en")[0] == 0
    assert TASK.count(grouped(f"555{digits}00", rng), f"555{digits}00", "en")[0] == 0
    for reference in (grouped(digits, rng), spoken):
        assert TASK.count(reference, grouped(lacking, rng), "en")[0] > 0


@given(st.text("019 .,:-/$%€()[]<>*'hkmsté年", max_size=25), st.sampled_from(["en", "de", "zh", "ru", "bn"]))
def test_any_text_can_be_read(text, language):
    assert TASK.count(text, text, language)[0] == 0
    errors, words = TASK.count("x", text, language)
    assert errors >= words == 1


readings = st.lists(st.lists(st.lists(st.sampled_from("abc"), max_size=2), min_size=1, max_size=3), max_size=3)


@given(readings, readings)
def test_the_closest_readings_are_those_of_a_full_search(reference, output):
    def paths(choices):
        return [[word for words in path for word in words] for path in itertools.product(*choices)]

    wanted, heard = closest(*(sequence(*(said(*own) for own in choices)) for choices in (reference, output)))
    assert list(wanted) in paths(reference)
    assert list(heard) in paths(output)
    fewest = min(Levenshtein.distance(a, b) for a in paths(reference) for b in paths(output))
    assert Levenshtein.distance(wanted, heard) == fewest


def test_an_hour_of_text_is_compared_stretch_by_stretch():
    reference = " ".join(f"in room twenty one of house{'abc'[n % 3]} we met at ten thirty" for n in range(800))
    output = reference.replace("twenty one", "21").replace("ten thirty", "10:30").replace("21", "22", 3)
    assert TASK.count(reference, output) == (3, 800 * 11)


def test_a_loop_of_digits_is_counted():
    assert TASK.count("one two", "1, 2, " + "3, " * 3000)[0] >= 3000


@pytest.mark.parametrize(
    ("reference", "output", "errors"),
    [
        ("the white paper", "Ah, the whitepaper, huh.", 0),
        ("the BBC", "the B. B. C.", 0),
        ("it's John's", "it is John is", 1),
        ("at three", "at 3:00", 0),
        ("all right", "alright", 0),
    ],
)
def test_the_leaderboards_own_rules(reference, output, errors):
    assert LEADERBOARD.count(reference, output)[0] == errors


@given(*[st.lists(st.sampled_from(["sun", "set", "sunset", "up", "setup", "sunsetup"]), min_size=1, max_size=6)] * 2)
def test_compounds_are_merged_as_kaldialign_merges_them(reference, output):
    expected = kaldialign.edit_distance(reference, output, merge_compounds=True)["total"]
    assert LEADERBOARD.count(" ".join(reference), " ".join(output), "en")[0] == expected


@pytest.mark.parametrize(
    ("model", "published"),
    [
        ("distil-small.en", 11.78),
        ("wav2vec2-base-960h", 24.21),
        ("whisper-base.en", 12.31),
        ("whisper-small.en", 11.35),
        ("whisper-tiny.en", 13.11),
    ],
)
def test_the_leaderboards_figures(data, model, published):
    found = rows(data / f"scoring/asr_predictions/{model}.jsonl")
    errors, words = zip(*(LEADERBOARD.count(row["text"], row["pred_text"], "en") for row in found), strict=True)
    assert 100 * sum(errors) / sum(words) == pytest.approx(published, abs=0.1)


def test_each_of_whispers_rules_is_plain_letters_at_the_edge_of_a_word():
    from rsasim.transcripts.english import _replacers

    assert all(pattern.fullmatch(letters) for letters, pattern, _ in _replacers())
