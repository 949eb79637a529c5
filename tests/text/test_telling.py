import pandas as pd

from placelore.text import TEXT
from placelore.text.telling import may_be_shown
from placelore.text.tokens import tokens


def shown(text):
    words = pd.Series(tokens(text), dtype=TEXT)
    return words[may_be_shown(words)].tolist()


def test_stop_words_of_other_languages_are_not_shown():
    assert shown("Casa de la Cultura") == ["casa", "cultura"]
    assert shown("Haus für Kunst und die Musik") == ["haus", "kunst", "musik"]
    assert shown("Овощи и фрукты для всех на Арбате") == ["овощи", "фрукты", "арбате"]
    assert shown("東京の公園 の") == ["東京", "公園"]


def test_a_word_that_names_something_is_shown():
    words = "bar spa tea pub sea car dog ale inn war van mar cine そば すし"
    assert shown(words) == words.split()


def test_stop_words_stay_searchable():
    assert tokens("La Palma") == ["la", "palma"]


def test_numbers_and_obscenities_are_not_shown():
    assert shown("42 shit shiitake") == ["shiitake"]
    assert shown("Pío XII, Albert 1er, 42nd mix") == ["pio", "albert", "42nd", "mix"]
