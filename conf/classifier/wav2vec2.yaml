_target_: redherring.tasks.speech.recognizer.SpeechModel
name: wav2vec2
checkpoint: facebook/wav2vec2-base-960h
