"""Udacity's Smartcab: one world, under the rules of early 2016 (`classic`), later 2016 (`revised`) or 2017 (`city`)."""
