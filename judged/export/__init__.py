"""A problem of any format as a zip that other judges take."""
