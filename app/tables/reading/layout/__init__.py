"""Finds the table among the rows of a text file or a sheet.

The longest block of rows that agree in shape is taken for data (`block`), and every other row is judged by how it
compares with that block. `find` runs the steps in order:

1. `neighbours` sets aside any other table in the file.
2. `top` follows the block upwards to the table's first row.
3. `header` decides whether that row holds names, and `header_rows` reads a header of several rows.
4. `footer` finds the notes below the last data row.

`totals` needs whole columns, so it runs once they are read. `vocabulary` decides only what shape leaves in doubt.
"""
