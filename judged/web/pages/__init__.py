"""One module for each part of the site, with its table `ROUTES`."""
