"""What commands show on a terminal. Rich is imported only where a table is drawn."""
