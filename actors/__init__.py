"""One folder for each kind of actor, with the plain code that only it needs."""
