"""Builds Vega-Lite specs from results.

Users' text goes into a spec as data, as a scale's domain or as a title, always through `text.label`. Field names and
expressions are learnd's own, and are the same in every language. `text.label` also translates learnd's messages.
"""
