"""Subcommands. Each imports only click until it runs, so that `--help` stays quick."""
