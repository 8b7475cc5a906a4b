//! The register allocator of sysyc.
