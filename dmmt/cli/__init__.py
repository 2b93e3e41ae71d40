"""One short file per command: parse, call the library, print."""
