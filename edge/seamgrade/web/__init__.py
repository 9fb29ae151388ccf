"""What the station page, the rating page and the reports share."""
