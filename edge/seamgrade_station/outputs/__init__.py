"""Lamps, buzzer and PLC lines."""
