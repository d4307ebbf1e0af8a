"""The catalogue's tables, and transactions on them in SQLite or PostgreSQL."""
