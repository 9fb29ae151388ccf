LABELS_NAME = "labels.csv"
