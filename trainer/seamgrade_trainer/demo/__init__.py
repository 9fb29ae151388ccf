"""The whole product on simulated seams. It reaches the station only through its command and MQTT."""
