"""The database, its migrations, and the in-memory registry in front of them."""
