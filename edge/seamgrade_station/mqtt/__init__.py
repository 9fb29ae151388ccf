"""What a station says and hears over MQTT. docs/mqtt.md lists the topics."""
