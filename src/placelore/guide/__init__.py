"""Place recommenders, and the Guide that answers with them."""
