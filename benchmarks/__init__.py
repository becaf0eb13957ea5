"""Times Waterprint beside its peers."""
