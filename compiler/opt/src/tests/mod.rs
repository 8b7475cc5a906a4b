//! Checks the analyses by brute force: whatever one claims is compared with all cases on small numbers, and on those next
//! to the ends of the ints.

mod arithmetic;
mod counting;
mod dependence;

/// Ints around zero and around both ends, in order.
pub fn edge_ints(reach: i64) -> Vec<i64> {
    let (least, greatest) = (i64::from(i32::MIN), i64::from(i32::MAX));
    (least..=least + reach).chain(-reach..=reach).chain(greatest - reach..=greatest).collect()
}
