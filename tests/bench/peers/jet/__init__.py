"""Hazelcast Jet."""
