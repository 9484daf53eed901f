"""What users get back: fits with labels, summaries and plots."""
