"""The made-up traffic of `fourtell demo`. Its names say that it is a sample, and its labels are invented."""
