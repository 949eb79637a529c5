"""What every guide holds, whatever its method, and how it is read."""
