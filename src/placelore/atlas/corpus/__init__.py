"""What an atlas keeps of its inputs, and how they get there."""
