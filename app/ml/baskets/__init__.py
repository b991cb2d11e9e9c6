"""Reads a table as baskets of items, for rulesets and recommenders."""
