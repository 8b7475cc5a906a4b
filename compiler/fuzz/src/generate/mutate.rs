//! Turns a program into a near miss by a few small edits. It then still looks like the shape that an optimization
//! wants, but the optimization may no longer be legal.

use crate::case::Case;
use crate::random::Random;
use crate::syntax::{Expr, Operator, Program, Stmt};

const MAX_TRIES: usize = 8;

pub(super) fn near_miss(mut case: Case, random: &mut Random) -> Case {
    let mut wanted = 1 + random.below(3);
    for _ in 0..MAX_TRIES {
        let mut program = case.program.clone();
        if random.one_in(4) {
            mutate_statement(&mut program, random);
        } else {
            mutate_expr(&mut program, random);
        }
        // A mutant that prints much less has lost the means to show a fault.
        let telling = |mutant: &Case| mutant.behaviour.output.len() * 2 > case.behaviour.output.len();
        if let Some(mutant) = case.edited(program).filter(telling) {
            case = mutant;
            wanted -= 1;
        }
        if wanted == 0 {
            break;
        }
    }
    case
}

fn mutate_statement(program: &mut Program, random: &mut Random) {
    let target = random.below(program.count_statements());
    program.edit_statement(target, &mut |body, at| match random.below(4) {
        0 => drop(body.remove(at)),
        1 => body.insert(random.between(at as i64, body.len() as i64) as usize, body[at].clone()),
        2 => body.swap(at, at.saturating_sub(1)),
        _ => {
            // Into or out of the end of a neighbouring loop or branch.
            if let Some(mut inner) = body.get_mut(at).map(Stmt::bodies).filter(|inner| !inner.is_empty()) {
                let moved = inner[0].pop();
                body.splice(at + 1..at + 1, moved);
            } else if at > 0 && !body[at - 1].bodies().is_empty() {
                let moved = body.remove(at);
                body[at - 1].bodies()[0].push(moved);
            }
        }
    });
}

fn mutate_expr(program: &mut Program, random: &mut Random) {
    let count = program.count_exprs();
    let target = random.below(count);
    // Expressions that are close in the text mostly see the same names.
    let mut neighbour = Expr::int(1);
    let near = random.between(target as i64 - 12, target as i64 + 12).clamp(0, count as i64 - 1);
    program.edit_expr(near as usize, &mut |expr| neighbour = expr.clone());
    program.edit_expr(target, &mut |expr| match (&mut *expr, &neighbour, random.below(4)) {
        (Expr::Binary(operator, ..), _, 0 | 1) => *operator = similar(*operator, random),
        (Expr::Binary(_, left, right), _, 2) => std::mem::swap(left, right),
        (Expr::Place(_, parts) | Expr::Call(_, parts), _, 0) if parts.len() > 1 => parts.swap(0, 1),
        (Expr::Place(name, _), Expr::Place(other, _), 0 | 1) => name.clone_from(other),
        (_, _, 3) => *expr = neighbour.clone(),
        _ => {
            let operator = *random.pick(&[Operator::Add, Operator::Subtract]);
            *expr = Expr::Binary(operator, Box::new(expr.clone()), Box::new(Expr::int(1)));
        }
    });
}

fn similar(operator: Operator, random: &mut Random) -> Operator {
    use Operator::*;
    *random.pick(match operator {
        And | Or => &[And, Or][..],
        _ if operator.is_test() => &[Equal, NotEqual, Less, Greater, LessEqual, GreaterEqual],
        _ => &[Add, Subtract, Multiply, Divide, Remainder],
    })
}
