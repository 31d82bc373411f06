_target_: redherring.defenses.adv_wdr.AdvWDR
name: adv_wdr
n_train: 100  # fit texts that are attacked and labelled as harmless
rounds: 1     # each attacks the last round's detector, and refits on all false alarms so far
