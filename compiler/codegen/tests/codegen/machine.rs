//! What the optimizer is told of each target, against what the back end does.

use sysyc_codegen::{Pipeline, Target};
use sysyc_ir::{Callee, Cond, Cost, FCond, Lib, Op, Type};

const CALL: Op = Op::Call(Callee::Lib(Lib::PutInt));

#[test]
fn a_cost_is_that_of_the_scheduling_classes() {
    for (target, multiply) in [(Target::AArch64, "Mul32"), (Target::RiscV64, "Mul")] {
        let (machine, core) = (target.machine(), target.core());
        let of = |name| core.class(name).map(|sched| Cost { latency: sched.latency, slots: sched.busy });
        assert_eq!(machine.cost(Op::Add, Type::I32), Cost { latency: 1, slots: 1 });
        assert_eq!(Some(machine.cost(Op::Mul, Type::I32)), of(multiply));
        assert_eq!(Some(machine.cost(Op::Div, Type::I32)), of("Div32"));
        assert_eq!(Some(machine.cost(Op::Div, Type::I64)), of("Div64"));
        assert_eq!(Some(machine.cost(Op::FDiv, Type::F32)), of("FloatDiv"));
        assert_eq!(machine.cost(CALL, Type::Void).latency, machine.call_cost);
        for free in [Op::Const(7), Op::Phi, Op::Jump, Op::Call(Callee::Lib(Lib::Undefine))] {
            assert_eq!(machine.cost(free, Type::I32), Cost::default());
        }
    }
}

#[test]
fn a_sequence_costs_its_chain_and_takes_all_its_slots() {
    let (arm, riscv) = (Target::AArch64.machine(), Target::RiscV64.machine());
    let [divide, multiply, remainder] = [Op::Div, Op::Mul, Op::Rem].map(|op| arm.cost(op, Type::I32));
    assert_eq!(remainder, Cost { latency: divide.latency + multiply.latency, slots: divide.slots + multiply.slots });
    assert_eq!(riscv.cost(Op::Select, Type::I32), Cost { latency: 3, slots: 4 });
}

#[test]
fn only_what_a_target_cannot_select_costs_a_call() {
    let with_payloads = [Op::Cmp(Cond::Lt), Op::FCmp(FCond::Lt), Op::Index(4)];
    for machine in Target::ALL.map(Target::machine) {
        let is_priced = |op, ty| machine.cost(op, ty) != machine.cost(CALL, Type::Void);
        for op in Op::PLAIN.iter().copied().chain(with_payloads) {
            let expected = match op {
                Op::PopCount | Op::Clz => machine.bit_counting,
                Op::Splat | Op::Iota => machine.vectors,
                _ => true,
            };
            assert_eq!(is_priced(op, Type::I32), expected, "{op:?}");
        }
        for op in [Op::Add, Op::FMul, Op::Load, Op::Store, Op::Extract(1), Op::Insert(1), Op::Shuffle([0, 4, 1, 5])] {
            assert_eq!(is_priced(op, Type::V4I32), machine.vectors, "{op:?}");
        }
    }
}

#[test]
fn the_a53_forwards_sooner_to_plain_arithmetic() {
    let core = Target::AArch64.core();
    let cycles = |from, to, is_late| core.delay(core.class(from).unwrap(), core.class(to).unwrap(), is_late) / 2;
    for producer in ["Load8", "Mul32"] {
        assert_eq!([cycles(producer, "Alu", false), cycles(producer, "AluShifted", false)], [2, 2]);
        assert_eq!([cycles(producer, "Load8", false), cycles(producer, "AluShifted", true)], [3, 3]);
    }
    assert_eq!([cycles("Alu", "AluShifted", false), cycles("Alu", "AluShifted", true)], [1, 2]);
}

#[test]
fn on_the_a53_a_vector_load_holds_up_vector_arithmetic() {
    let core = Target::AArch64.core();
    let second_slot = |first, second| {
        let mut pipeline = Pipeline::new(core);
        pipeline.issue(core.class(first).unwrap(), 0);
        pipeline.issue(core.class(second).unwrap(), 0)
    };
    assert_eq!(["FloatLoad16", "FloatLoad8", "Load8"].map(|load| second_slot(load, "VectorAlu")), [4, 1, 1]);
    assert_eq!(second_slot("FloatLoad16", "Alu"), 1);
}
