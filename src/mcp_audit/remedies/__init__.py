"""Changes to a user's config that lower its cost: trimming, and moving servers behind the proxy."""
