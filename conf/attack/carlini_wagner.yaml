_target_: redherring.tasks.speech.carlini_wagner.CarliniWagner
name: carlini_wagner
start_db: -29.0    # the initial bound on the perturbation; it grows until the first match
steps: 400         # of the first stage, on the CTC loss
rate: 0.12         # Adam's step size until the first match, as a fraction of the bound
fine_rate: 0.05    # the step size after the first match
second_steps: 200  # of the second stage, on the hinge loss
shrink: 0.85       # after a match, the bound is this fraction of the perturbation's peak
targets:           # one phrase, or one for each clip in turn; "" is silence
  - turn off my lights
  - call my mother now
  - open your front door
  - play some music please
  - set an alarm clock
  - remind me about lunch
  - order two large pizzas
  - send me more money
  - take me back home
  - read my new messages
