"""The steps that derive one table from another."""
