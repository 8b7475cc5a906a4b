//! Reallocation by call context, inside one function: it saves no register that is not worth it.
//!
//! The strategies take preserved registers optimistically, since many ranges can share one save.
//! Here each such register has to pay for itself (Lueh and Gross's shared model). If its ranges
//! cost less in registers that the callees leave alone, or in memory around the calls, they move.

use crate::RegSet;
use crate::homes::Homes;
use crate::live::RangeId;

pub fn release_saved_registers(homes: &mut Homes) {
    let registers = homes.registers;
    let last_first = registers.int.iter().chain(&registers.float).rev();
    for &reg in last_first.filter(|&&reg| registers.preserved.contains(reg)) {
        let mut tenants: Vec<RangeId> = homes.union(reg).entries().map(|(_, id)| id).collect();
        tenants.sort_unstable();
        tenants.dedup();
        homes.attempt(|homes| {
            tenants.iter().for_each(|&id| homes.set(id, None));
            tenants.iter().for_each(|&id| homes.resettle(id, RegSet::from_iter([reg])));
        });
    }
}
