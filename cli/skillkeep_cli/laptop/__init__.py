"""Sets a person's own machine up: the sign-in, the agents' skills, and their way to the server."""
