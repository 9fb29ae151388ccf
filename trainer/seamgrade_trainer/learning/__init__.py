"""The mathematics of the ordinal learners, on NumPy alone. A learner maps `Examples` to a `Head`."""
