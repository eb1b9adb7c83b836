"""The SQL store: the ledger of what was loaded, what is waiting and what was found."""
