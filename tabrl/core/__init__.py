"""What every other folder builds on: parts, compiling, random streams, errors and files."""
