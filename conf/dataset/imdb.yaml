_target_: redherring.data.named.NamedData
name: imdb
max_words: null
