"""The decisions about which objects count."""
