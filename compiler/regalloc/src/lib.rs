//! Register allocation for any machine with an integer bank and a float and vector bank.
//!
//! Describe a function as [`Code`] and the machine as [`Registers`], call [`allocate`], and apply
//! the [`Allocation`]. [`check`] proves an allocation right. docs/register-allocation.md explains
//! the steps on an example.

mod allocation;
mod assign;
mod check;
mod code;
mod drawing;
mod explain;
mod flow;
mod homes;
mod improve;
mod live;
mod options;
mod program;
mod registers;
mod rent;
mod rewrite;

pub use allocation::{Allocation, Edit, Slot, Statistics, StrategyFigures};
pub use check::check;
pub use code::{Code, Kind, Operand, Role, VReg};
pub use drawing::Drawing;
pub use explain::{Explanation, Note, Reason, Rent, Standing};
pub use flow::{Flow, Loop, paths_avoiding};
pub use options::{Options, Step, Strategy};
pub use registers::{Class, Clobbers, Reg, RegSet, Registers};

use explain::Explainer;
use live::{Scales, Variables};
use program::Program;

pub fn allocate(code: &Code, registers: &Registers, options: &Options) -> Allocation {
    let program = Program::new(code);
    let variables = Variables::new(&program, options);
    let scales = Scales::new(&program, &variables, registers);

    let (mut homes, strategy) = assign::assign(&scales, options);
    let own = homes.assess();
    if options.runs(Step::CallContext) {
        improve::release_saved_registers(&mut homes);
    }
    if options.runs(Step::Merge) {
        improve::merge_moves(&mut homes);
    }
    improve::spread_temporaries(&program, &mut homes);
    improve::open_cycles(&program, &variables, &mut homes);

    let plan = rent::spill(&program, &variables, &homes, options.runs(Step::Leases));
    let explainer = options.explain.then_some(Explainer { program: &program, variables: &variables, homes: &homes });
    let mut allocation = rewrite::rewrite(&program, &variables, registers, plan, explainer);
    allocation.statistics = Statistics { strategy, perfect: own.homeless == 0, own, ..allocation.statistics };
    allocation.graph = options.graph.then(|| Drawing::new(&variables, &homes));
    allocation
}
