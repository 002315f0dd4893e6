"""A module for each study, with a function ``run()`` that yields its figures."""
