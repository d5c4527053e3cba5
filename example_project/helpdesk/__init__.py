"""The help-desk assistant of a bike shop."""
