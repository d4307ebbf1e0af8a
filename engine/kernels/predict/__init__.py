"""Find rows' leaves, and add up what they hold."""
