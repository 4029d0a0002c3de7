"""Server-side code other than page rendering: authentication, the frames route and process setup."""
