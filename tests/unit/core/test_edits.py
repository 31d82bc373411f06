from hypothesis import given
from hypothesis import strategies as st

from redherring.core.edits import Edited, compute_edits, split_on_spaces, split_words, undo_edits

texts = st.lists(st.text(max_size=6) | st.sampled_from([" ", "\n", "a a"])).map(" ".join)


@given(texts, st.sampled_from([split_on_spaces, split_words]), st.randoms(), st.text(max_size=4))
def test_undoing_any_edits_restores_any_text(text, split, rng, new):
    edited, words = Edited(text), split(text)
    for word in rng.sample(words, len(words)):
        if rng.random() < 0.5:
            left, right = edited.split_before(word)
            edited = edited.insert(new, before=word)
            assert edited.text == f"{left}{new} {right}"
        edited = rng.choice([edited, edited.replace(word, new), edited.delete(word)])
    assert undo_edits(edited.text, edited.edits) == text
    assert all(edited.text[span.start : span.end] == span.text for span in edited.iterate_spans())


@given(texts, texts)
def test_computed_edits_apply_and_undo(old, new):
    edited = compute_edits(old, new)
    assert (edited.text, undo_edits(new, edited.edits)) == (new, old)


def test_later_insertions_precede_their_word():
    words = split_on_spaces("A  Fine,cast !")
    edited = Edited("A  Fine,cast !").insert("x", before=words[0]).insert("y", before=words[2])
    assert edited.text == "x A  Fine,cast y !"


def test_words_keep_only_inner_punctuation():
    words = split_words("'OK' isn't well-lit,a_b --x* @me 3.5")
    assert [word.text for word in words] == ["OK", "isn't", "well-lit", "a_b", "x", "me", "3", "5"]
