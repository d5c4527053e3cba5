"""Golden sets: files of questions and labels."""
