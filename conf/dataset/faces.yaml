_target_: redherring.tasks.face.dataset.FaceData
name: faces
path: null       # one directory of images for each person; orl_faces/ in REDHERRING_DATA if null
size: [92, 112]  # width and height, to which each image is centre-cropped and scaled
held_out: 3      # images per person that are excluded from training and from the search
