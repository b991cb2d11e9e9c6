"""Recommenders: learn from who had what, and offer each user the items that they are likeliest to want next."""
