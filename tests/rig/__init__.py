"""Gets real kernels, builds the module for them and boots them in QEMU."""
