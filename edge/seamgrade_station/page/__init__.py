"""The station's own web page."""
