"""The web console. Each screen calls the API's own actions, as the person who is signed in."""
