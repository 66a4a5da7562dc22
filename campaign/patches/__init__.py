"""Changes made to the daemon from outside its source. Each of its processes imports these."""


def replace(owner: object, name: str, replacement: object) -> None:
    """Fails if there is no such thing, so that a patch cannot silently outlive its target."""
    getattr(owner, name)
    setattr(owner, name, replacement)
