"""The station: cameras, triggers, lamps, MQTT, records, model slots and its page."""
