"""Udacity's Smartcab: one world, under the rules of 2016 (`classic`) or 2017 (`city`)."""
