from hypothesis import given
from hypothesis import strategies as st

from flaketui.keywords import Keywords


@given(st.sets(st.text("ab.é", min_size=1, max_size=12), max_size=6), st.data())
def test_every_occurrence_is_found_from_the_left_and_the_longest_first(words, data):
    text = "".join(data.draw(st.lists(st.sampled_from([*sorted(words), "a", "b", "-"]))))
    expected = [
        (at, word)
        for at in range(len(text))
        for word in sorted(words, key=len, reverse=True)
        if text.startswith(word, at)
    ]
    assert list(Keywords(words).overlapping(text)) == expected


def test_a_word_inside_an_earlier_one_is_passed_over():
    found = Keywords(["token", "token-12345", "123"]).longest("token-12345 123")
    assert list(found) == [(0, "token-12345"), (12, "123")]
