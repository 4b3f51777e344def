"""How long work tells a front end what is going on."""


class Observer:
    """Hears nothing. Front ends override what they show."""

    def notice(self, message: str) -> None:
        """One line that the user should know."""

    def advance(self, work: str, done: int, total: int) -> None:
        """Part of the named work is done; all of it when `done` equals `total`."""
