//! A generator of well-defined SysY programs, and a harness that compares what sysyc makes of them with gcc.
//!
//! `generate` expands shapes into a `syntax` tree. Its `twin` tells whether it is well defined, and is printed as C.
//! The `harness` runs both, `shrink` reduces what fails, and `campaign` drives them all.
//! `dialect` narrows the programs for `sysyc fuzz`, which tests other people's compilers.

pub mod campaign;
pub mod case;
pub mod dialect;
pub mod generate;
mod harness;
mod inline;
pub mod options;
mod random;
pub mod shrink;
pub mod syntax;
mod twin;
