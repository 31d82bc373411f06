"""Synonyms, stop words, adverb lists and language identification."""
