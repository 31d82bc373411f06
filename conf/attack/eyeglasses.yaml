_target_: redherring.tasks.face.eyeglasses.Eyeglasses
name: eyeglasses
goal: dodge         # or impersonate
target: null        # the person to impersonate; null draws another person for each wearer
area: 0.065         # the maximum fraction of the image that the frame covers
eyes: [0.46, 0.37]  # their distance from the top over the height, and apart over the width
steps: 300          # the maximum for each try
tries: 3            # restarts from the next best colour while the attack fails on any image
step_size: 20.0     # out of 255; it decays linearly to 0
shift: 0.005        # at each step, the frame is translated by up to this fraction of the image
degrees: 1.0        # and rotated by up to this angle
smoothness: 0.0     # the weight of total variation
palette: null       # printable colours, such as [[255, 0, 0], [0, 0, 255]]
printability: 1.0   # the weight of the distance to the palette
