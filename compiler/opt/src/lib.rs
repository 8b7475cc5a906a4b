//! The optimizer of sysyc.
