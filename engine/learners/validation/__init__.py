"""Keep scores true: which rows are held out together, what later rows show, and what leaks."""
