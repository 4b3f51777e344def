"""Tables of search.db that the activity commands derive for themselves."""

TABLES = ""
CLEAR = ""
