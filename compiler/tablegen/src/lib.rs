//! The target description language of sysyc.
