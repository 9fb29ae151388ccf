"""`seamgrade label`: people grade a data set's pictures, each without seeing the others' grades."""
