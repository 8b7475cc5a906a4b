//! Trip counts, and when they are exact.

use sysyc_ir::{Builder, Cond, Function, Type, eval};

use super::edge_ints;
use crate::loops::{Counted, Loop};

/// `i = start; while (i cond bound) i += step;`
fn counting_loop(start: i64, cond: Cond, bound: i64, step: i64) -> Function {
    let mut f = Function::new("f", &[], Type::Void);
    let ([header, body, exit], [start, bound]) =
        ([(); 3].map(|()| f.add_block()), [start, bound].map(|it| f.constant(Type::I32, it)));
    f.set_jump(f.entry(), header);
    f.set_jump(body, header);
    let counter = f.add_phi_with(header, Type::I32, &[start, start]);
    let test = Builder::at_end(&mut f, header).cmp(cond, counter, bound);
    f.set_branch(header, test, body, exit);
    let next = Builder::at_end(&mut f, body).add_const(counter, step);
    f.set_incoming(counter, body, next);
    f.set_return(exit, None);
    f
}

/// How often the loop really turns, unless that is often.
fn turns(start: i64, cond: Cond, bound: i64, step: i64) -> Option<i64> {
    (0..40).find(|turn| !eval::compare(cond, Type::I32.normalize(start + turn * step), bound))
}

#[test]
fn a_loop_turns_as_often_as_it_is_counted() {
    let (mut exact, mut inexact) = (0, 0);
    let ends = || edge_ints(4).into_iter().flat_map(|start| edge_ints(4).into_iter().map(move |bound| (start, bound)));
    for cond in [Cond::Lt, Cond::Le, Cond::Gt, Cond::Ge, Cond::Ne] {
        for (step, (start, bound)) in
            [-3, -2, -1, 1, 2, 3].into_iter().flat_map(|step| ends().map(move |ends| (step, ends)))
        {
            let mut f = counting_loop(start, cond, bound, step);
            let loops = Loop::all(&mut f);
            let Some(counted) = Counted::of(&f, &loops[0]) else { continue };
            let (real, case, entry) =
                (turns(start, cond, bound, step), format!("{start} {cond:?} {bound} by {step}"), f.entry());
            let b = &mut Builder::at_end(&mut f, entry);
            let [wide, narrow] = [Type::I64, Type::I32].map(|ty| counted.emit_back_edges(b, ty));
            let (is_exact, [wide, narrow]) =
                (counted.is_exact_if(b).is_always(), [wide, narrow].map(|it| b.f.as_const(it).unwrap()));
            assert_eq!(narrow, Type::I32.normalize(wide), "{case}");
            assert!(real.is_none_or(|real| wide <= real), "{case}");
            if is_exact {
                assert_eq!(real, Some(wide).filter(|&count| count < 40), "{case}");
                assert_eq!(counted.constant_back_edges(&f), Some(wide as u32), "{case}");
            }
            *(if is_exact { &mut exact } else { &mut inexact }) += 1;
        }
    }
    assert!(exact > 3000 && inexact > 100, "{exact} and {inexact}");
}
