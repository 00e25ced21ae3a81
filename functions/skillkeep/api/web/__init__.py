"""What the sign-in page and the console share: templates, cookies, and the rules for browsers."""
