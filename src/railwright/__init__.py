"""The Railwright runner and its command line."""
