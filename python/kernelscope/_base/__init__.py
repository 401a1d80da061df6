"""What any layer may use. It needs neither the C library nor a package beyond Python's own."""

__version__ = "0.2.0"
