"""The command line: options in, the API, text out."""
