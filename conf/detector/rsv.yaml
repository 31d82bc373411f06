_target_: redherring.detectors.rsv.RSV
name: rsv
votes: 25
rate: 0.6
