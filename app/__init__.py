"""learnd turns a table into a working model in three requests: upload, train, predict."""

__version__ = "0.1.0"
