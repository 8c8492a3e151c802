"""Udacity's Smartcab course interface, on tabrl's engine. docs/smartcab.md has the details."""

import sys

# Course files say `from environment import ...`, which must also work under `python -m smartcab.mydriver`.
sys.path.extend(folder for folder in __path__ if folder not in sys.path)
