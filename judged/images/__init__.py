"""Toolchain images: a root file system that builds and runs see in place of the host's files.

An image is one plain tar file with nothing harmful in it, and its digest is that file's SHA-256.

    importing   makes one from a root file system, a container archive or a registry
    tree        reads archives that nobody has vouched for, and writes or unpacks what is safe in them
    store       a user's images by name; the daemon keeps its own beside its test files
    roots       unpacked images in the cache folder, for the sandbox to show
"""
