//! The AArch64 and RV64GC back end of sysyc.
