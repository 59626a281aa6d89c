"""Checks a written design against its model, by proof and with outside tools."""
