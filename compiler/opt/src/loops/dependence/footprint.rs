//! Sums up a function by the sections of arrays that a call of it touches, after Havlak and Kennedy's regular sections.
//!
//! The ends of a section are polynomials in the function's parameters, and in the scalar globals that it only reads. To
//! find them, the whole body of a copy is made the body of a loop, and described as a nest.

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Callee, FuncId, Function, GlobalId, Lib, Module, Op, Type, Value};

use crate::algebra::Polynomial;
use crate::analysis::{Effects, Memory, Summary, base_of};
use crate::edit::gather_returns;
use crate::loops::{Access, Condition, Facts, Loop, Nest, value_ranges};

pub type Footprints = FxHashMap<FuncId, Footprint>;

/// For each global of some footprints: its address, and what it holds if it is a scalar that they depend on.
pub type Globals = FxHashMap<GlobalId, (Value, Option<Value>)>;

pub struct Footprint {
    pub(super) touches: Vec<Touch>,
    /// The symbols of its polynomials, each with the parameter or the global that it stands for.
    pub(super) symbols: FxHashMap<Value, Op>,
}

/// The words from `low` to `high` of a parameter or a global, modulo 2^32.
pub struct Touch {
    pub array: Op,
    pub is_store: bool,
    pub low: Polynomial,
    pub high: Polynomial,
    pub holds: Condition,
}

pub fn footprints(module: &Module, effects: &Effects) -> Footprints {
    let mut found = Footprints::default();
    for id in effects.calls.bottom_up().filter(|&id| !effects.calls.call_sites(id).is_empty()) {
        let summary = effects.summary(id);
        if !summary.io && !summary.diverges && !summary.is_pure() && !effects.calls.is_recursive(id) {
            let f = module[id].clone();
            let memory = Memory::new(&f, id, effects, &module.globals);
            found.extend(Footprint::of(f, &memory, &found).map(|footprint| (id, footprint)));
        }
    }
    found
}

/// Computes, ahead of a loop, the globals of the footprints of its calls.
pub fn import_globals(f: &mut Function, lp: &Loop, footprints: &Footprints) -> Globals {
    let called: Vec<&Footprint> = lp.insts(f).filter_map(|inst| footprints.get(&f.callee(inst)?.function()?)).collect();
    let (mut globals, b) = (Globals::default(), &mut Builder::at_end(f, lp.preheader(f)));
    for footprint in called {
        for array in footprint.touches.iter().map(|touch| touch.array) {
            let Op::Global(id) = array else { continue };
            let (address, content) = globals.entry(id).or_insert_with(|| (b.f.global(id), None));
            if content.is_none() && footprint.symbols.values().any(|&symbol| symbol == array) {
                *content = Some(b.load(Type::I32, *address));
            }
        }
    }
    globals
}

impl Footprint {
    fn of(mut f: Function, memory: &Memory, known: &Footprints) -> Option<Footprint> {
        let f = &mut f;
        let header = f.split_block(f.first_non_phi(f.entry()));
        let ((latch, _), exit) = (gather_returns(f, &f.blocks().collect::<Vec<_>>()), f.add_block());
        let mut symbols: FxHashMap<Value, Op> = f.params().iter().map(|&param| (param, f.op(param))).collect();
        let again = f.add_param(Type::I1);
        f.set_branch(latch, again, header, exit);
        f.set_return(exit, None);
        f.remove_unreachable_blocks();
        let loops = Loop::all(f);
        let root = loops.headed_by(header)?;
        let mut globals = import_globals(f, root, known);
        for inst in f.all_insts().collect::<Vec<_>>() {
            match (f.op(inst), f.args(inst).first().map(|&pointer| (pointer, f.op(base_of(f, pointer))))) {
                (Op::Call(Callee::Lib(Lib::Memset | Lib::Undefine)), Some((_, Op::Slot(_)))) => f.remove(inst),
                (Op::Load, Some((pointer, global @ Op::Global(id))))
                    if f.op(pointer) == global && f.ty(inst) == Type::I32 =>
                {
                    if f.all_insts().any(|other| memory.may_write(f, other, Some(pointer))) {
                        continue;
                    }
                    let known = symbols.iter().find(|symbol| *symbol.1 == global).map(|symbol| *symbol.0);
                    let symbol = known.unwrap_or_else(|| f.add_param(Type::I32));
                    symbols.insert(symbol, global);
                    globals.insert(id, (pointer, Some(symbol)));
                    f.replace_uses(inst, symbol);
                }
                _ => {}
            }
        }
        let ranges = value_ranges(f);
        let nest =
            Nest::new(f, &loops, root, Facts { calls: Some((known, &globals)), ..Facts::new(memory, &ranges, header) })
                .ok()?;
        // What a call without a footprint reads is not among the accesses.
        let is_known = |&call: &Value| {
            nest.accesses.iter().any(|it| it.inst == call) || memory.summary(f, call).is_some_and(Summary::is_pure)
        };
        let touch = |access: &Access| {
            let array = Some(f.op(access.base)).filter(|array| matches!(array, Op::Param(_) | Op::Global(_)))?;
            let (low, high, holds) = nest.extremes(&access.words)?;
            Some(Touch { array, is_store: access.is_store, low, high, holds })
        };
        let touches = nest
            .accesses
            .iter()
            .filter(|it| !matches!(f.op(it.base), Op::Slot(_)))
            .map(touch)
            .collect::<Option<_>>()?;
        nest.calls.iter().all(is_known).then_some(Footprint { touches, symbols })
    }
}
