//! Random expressions, on boundary values, must give the same results under the interpreter before and after the
//! passes that rewrite arithmetic.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use sysyc_codegen::Target;
use sysyc_ir::interp::{self, Interpreter};
use sysyc_ir::{Builder, Cond, FuncId, Function, Machine, Module, Op, Type, Value};
use sysyc_opt::{Context, Options, find_pass};

#[rustfmt::skip]
const BOUNDARIES: [i32; 20] = [
    0, 1, -1, 2, -2, 3, 4, 7, 8, -8, 31, 32, 255, 1000, 1 << 30, 998_244_353,
    i32::MAX, i32::MAX - 1, i32::MIN, i32::MIN + 1,
];
#[rustfmt::skip]
const BINARY: [Op; 13] = [
    Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::And, Op::Or, Op::Xor, Op::Shl, Op::LShr, Op::AShr, Op::Min, Op::Max,
];

#[derive(Clone, Debug)]
enum Operand {
    Constant(i32),
    /// Counts back from the newest value.
    Earlier(usize),
}

#[derive(Clone, Debug)]
enum Step {
    Binary(Op, [Operand; 2]),
    Unary(Op, Operand),
    Truth(Cond, [Operand; 2]),
    Choice(Cond, [Operand; 4]),
}

fn operand() -> impl Strategy<Value = Operand> + Clone {
    prop_oneof![2 => select(&BOUNDARIES[..]).prop_map(Operand::Constant), 3 => (0..3usize).prop_map(Operand::Earlier)]
}

fn step() -> impl Strategy<Value = Step> {
    let pair = || [operand(), operand()];
    prop_oneof![
        8 => (select(&BINARY[..]), pair()).prop_map(|(op, args)| Step::Binary(op, args)),
        1 => (select(&[Op::Abs, Op::PopCount, Op::Clz][..]), operand()).prop_map(|(op, arg)| Step::Unary(op, arg)),
        3 => (select(Cond::ALL), pair()).prop_map(|(cond, args)| Step::Truth(cond, args)),
        3 => (select(Cond::ALL), [operand(), operand(), operand(), operand()]).prop_map(|(cond, args)| Step::Choice(cond, args)),
    ]
}

fn emit(b: &mut Builder, values: &[Value], step: &Step) -> Value {
    let mut value = |operand: &Operand| match *operand {
        Operand::Constant(constant) => b.f.int(constant),
        Operand::Earlier(back) => values[values.len().saturating_sub(back + 1)],
    };
    match step {
        Step::Binary(op, args) => {
            let [x, y] = args.each_ref().map(value);
            // Dividing by zero is unspecified, so a variable divisor is made odd.
            let may_be_zero = matches!(op, Op::Div | Op::Rem) && b.f.as_const(y).is_none_or(|divisor| divisor == 0);
            let y = if may_be_zero { b.or_const(y, 1) } else { y };
            b.binary(*op, x, y)
        }
        Step::Unary(op, arg) => {
            let x = value(arg);
            b.unary(*op, x)
        }
        Step::Truth(cond, args) => {
            let [x, y] = args.each_ref().map(value);
            let truth = b.cmp(*cond, x, y);
            b.zext(truth)
        }
        Step::Choice(cond, args) => {
            let [x, y, if_true, if_false] = args.each_ref().map(value);
            let truth = b.cmp(*cond, x, y);
            b.select(truth, if_true, if_false)
        }
    }
}

fn module_of(steps: &[Step]) -> Module {
    let mut f = Function::new("f", &[Type::I32; 2], Type::I32);
    let (entry, mut values) = (f.entry(), f.params().to_vec());
    for step in steps {
        values.push(emit(&mut Builder::at_end(&mut f, entry), &values, step));
    }
    f.set_return(entry, values.pop());
    let mut module = Module::default();
    module.add_function(f);
    module
}

fn results(module: &Module, inputs: &[[i32; 2]]) -> Vec<i64> {
    let (mut input, mut output) = (std::io::empty(), std::io::sink());
    let mut interpreter = Interpreter::new(module, &mut input, &mut output, interp::Options::default());
    inputs.iter().map(|args| interpreter.call(FuncId(0), &args.map(i64::from)).unwrap()).collect()
}

fn optimized(mut module: Module, passes: &str, machine: Machine) -> Module {
    let mut cx = Context::new(Options { machine, minimum_thresholds: false });
    for name in passes.split(' ') {
        find_pass(name).unwrap().run(&mut module, &mut cx);
        sysyc_ir::verify(&module).unwrap();
    }
    module
}

/// Dividends at the ends of the range and around multiples of the divisor.
fn dividends(divisor: i32, other: i32) -> Vec<[i32; 2]> {
    let centres = [i32::MAX, i32::MIN, 0, other].into_iter().flat_map(|x| [x, x.wrapping_sub(x.wrapping_rem(divisor))]);
    centres.flat_map(|centre| (-1..=1).map(move |by| [centre.wrapping_add(by), divisor])).collect()
}

fn divisor() -> impl Strategy<Value = i32> {
    let any_size = (any::<i32>(), 0..31).prop_map(|(bits, shift)| bits >> shift);
    prop_oneof![select(&BOUNDARIES[..]), any_size].prop_filter("not zero", |&divisor| divisor != 0)
}

const DIVISION_IN_A_LOOP: &str = "
func i32 @f(%x: i32, %d: i32) {
entry:
  jump loop
loop:
  %again = phi i1 [entry: true], [loop: false]
  %q = div i32 %x, %d
  branch %again, loop, exit
exit:
  return %q
}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 6000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn rewrites_keep_results(steps in prop::collection::vec(step(), 1..6), machine in select(Target::ALL.map(Target::machine).to_vec())) {
        let inputs: Vec<[i32; 2]> = BOUNDARIES.iter().flat_map(|&x| BOUNDARIES.map(|y| [x, y])).collect();
        let module = module_of(&steps);
        let expected = results(&module, &inputs);
        let passes = "simplify sccp gvn ranges reassociate simplify range-checks remainders division simplify legalize branches";
        prop_assert_eq!(results(&optimized(module, passes, machine), &inputs), expected);
    }

    #[test]
    fn constant_divisors_are_exact(
        divisor in divisor(),
        other: i32,
        limit in 0..32i32,
        is_signed: bool,
        shape in 0..3,
        machine in select(Target::ALL.map(Target::machine).to_vec()),
    ) {
        let on_last = |op, constant| Step::Binary(op, [Operand::Earlier(0), Operand::Constant(constant)]);
        let mut steps = vec![
            Step::Binary(if is_signed { Op::AShr } else { Op::LShr }, [Operand::Earlier(1), Operand::Constant(limit)]),
            on_last(if shape == 0 { Op::Div } else { Op::Rem }, divisor),
        ];
        steps.extend((shape == 2).then_some(Step::Truth(Cond::Eq, [Operand::Earlier(0), Operand::Constant(0)])));
        let inputs: Vec<_> = dividends(divisor, other >> limit).into_iter().flat_map(|[x, d]| [[x, d], [x << limit, d]]).collect();
        let module = module_of(&steps);
        let expected = results(&module, &inputs);
        let module = optimized(module, "division", machine);
        let text = module.to_string();
        prop_assert!(!text.contains("div") && !text.contains("rem"));
        prop_assert_eq!(results(&module, &inputs), expected);
    }

    #[test]
    fn invariant_divisors_are_exact(divisor in divisor(), other: i32) {
        let module = optimized(sysyc_ir::parse(DIVISION_IN_A_LOOP).unwrap(), "division", Target::RiscV64.machine());
        prop_assert!(module.to_string().contains("mulhi"));
        let inputs = dividends(divisor, other);
        let expected: Vec<i64> = inputs.iter().map(|&[x, d]| x.wrapping_div(d).into()).collect();
        prop_assert_eq!(results(&module, &inputs), expected);
    }
}
