//! The program generator and differential tester of sysyc.
