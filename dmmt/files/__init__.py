"""User errors, atomic writes, tables, settings and saved folders."""
