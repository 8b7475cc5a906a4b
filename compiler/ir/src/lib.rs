//! The SSA intermediate representation of sysyc.
