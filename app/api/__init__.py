"""A router and its schemas per resource. The only package that knows HTTP."""
