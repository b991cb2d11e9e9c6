"""HTTP helpers that routes and middleware share."""
