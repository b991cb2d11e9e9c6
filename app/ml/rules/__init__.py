"""Association rules: from a table to baskets, to frequent itemsets, to rules, to recommendations."""
