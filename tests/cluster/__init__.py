"""Members that share a real Kafka broker."""
