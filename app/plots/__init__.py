"""Results in, Vega-Lite specs out.

Users' text goes into a spec as data, as a scale's domain or as a title, always through `text.label`. Field names and
expressions are learnd's own.
"""
