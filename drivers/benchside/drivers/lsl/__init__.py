"""Any Lab Streaming Layer stream as a source."""
