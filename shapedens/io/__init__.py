"""Reading files: delimited text, spreadsheets, and formats whose columns have types."""
