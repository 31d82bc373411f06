_target_: redherring.tasks.speech.dataset.SpeechData
name: speech
path: null    # a WAV, FLAC or MP3 file, or a directory of them; speech/ in REDHERRING_DATA if null
seconds: 2.5  # the length of the attacked prefix of each clip; null attacks the whole clip
