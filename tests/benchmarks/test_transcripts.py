import pytest

from benchmarks.transcripts import cp_word_error

TRUTH = [("A", "the cat sat"), ("B", "no it didn't"), ("A", "down there")]


@pytest.mark.parametrize(
    ("found", "errors"),
    [
        ([("2", "No, it didn't!"), ("1", "The cat sat down there.")], 0),
        ([("1", "a the hat down there"), ("2", "no it didn't at all")], 3 + 2),
        ([("1", "the cat sat"), ("2", "no it didn't"), ("3", "down there")], 2 + 2),
        ([], 8),
    ],
)
def test_cp_word_error_counts_words_given_to_the_wrong_talker(found, errors):
    assert cp_word_error(TRUTH, found) == errors / 8
