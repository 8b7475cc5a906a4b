//! Passes over values and branches within one function.

pub mod cfg;
pub mod common_code;
pub mod dce;
pub mod gvn;
pub mod if_convert;
pub mod jump_threading;
pub mod phis;
pub mod pre;
pub mod ranges;
pub mod reassociate;
pub mod sccp;
pub mod short_circuits;
pub mod simplify;
pub mod sink;
