"""The Skalar IRIS eye tracker, read through an ADC on a serial port, and recordings in CSV."""
