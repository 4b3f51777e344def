"""`Recall`: the one way in, for every front end and for other programs."""
