"""Text cleaning, tokenisation and classification, for any signal that reads text."""
