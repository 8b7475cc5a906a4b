//! The SysY front end of sysyc.
