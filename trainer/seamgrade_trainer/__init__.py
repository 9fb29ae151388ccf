"""The trainer: data sets, ordinal learners, export, reports, rating and the simulator."""
