"""Problems as snapshots: `watcher` and `publishing` bring them in, and `showing` hands them out."""
