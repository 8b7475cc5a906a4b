//! An optimizing compiler from SysY to AArch64 and RV64GC.
