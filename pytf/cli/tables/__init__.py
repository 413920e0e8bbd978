"""Tables in text files, as people and spreadsheets save them. Arrow reads their cells."""
