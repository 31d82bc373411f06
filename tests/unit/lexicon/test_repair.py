from redherring.lexicon.repair import apply_repairs, learn_repairs


def test_rare_synonym_is_replaced_by_its_frequent_source():
    repairs = learn_repairs([f"a dull film, take {number}" for number in range(30)])
    assert apply_repairs("A Leaden celluloid, dull!", repairs) == "A dull film, dull!"
