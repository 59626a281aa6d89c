"""Learns a front end and its net from recordings."""
