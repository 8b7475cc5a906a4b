//! Turns a program into a near miss by a few small edits. It then still looks like the shape that an optimization
//! wants, but the optimization may no longer be legal.

use crate::case::Case;
use crate::random::Random;
use crate::syntax::{Declaration, Expr, Item, Operator, Program, Scalar, Stmt, Type};

const MAX_TRIES: usize = 8;

pub(super) fn near_miss(mut case: Case, random: &mut Random) -> Case {
    let mut wanted = 1 + random.below(3);
    for _ in 0..MAX_TRIES {
        let mut program = case.program.clone();
        if program.count_statements() == 0 || program.count_exprs() == 0 {
            break;
        }
        match random.below(13) {
            0..2 => mutate_statement(&mut program, random),
            2 | 3 => enclose_statement(&mut program, random),
            4 => graft_statement(&mut program, random),
            5 | 6 => mutate_number(&mut program, random),
            7 => make_global(&mut program, random),
            _ => mutate_expr(&mut program, random),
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

/// Puts a statement under a test of the values in it, or in a loop of two rounds.
fn enclose_statement(program: &mut Program, random: &mut Random) {
    let target = random.below(program.count_statements());
    program.edit_statement(target, &mut |body, at| {
        let mut operands = vec![Expr::int(0), Expr::int(random.below(9) as i32)];
        for expr in body[at].exprs() {
            expr.walk(&mut |part| operands.extend(matches!(part, Expr::Place(..)).then(|| part.clone())));
        }
        let binary = |operator, left, right| Expr::Binary(operator, Box::new(left), Box::new(right));
        let inner = body[at].clone();
        body[at] = if random.one_in(3) {
            let counter = Expr::Place("repeats".to_owned(), Vec::new());
            let declaration = Declaration {
                constant: false,
                ty: Type { tensor: false, scalar: Scalar::Int },
                name: "repeats".to_owned(),
                dimensions: Vec::new(),
                initializer: Some(hidden(2)),
            };
            let step = Stmt::Assign(counter.clone(), binary(Operator::Subtract, counter.clone(), Expr::int(1)));
            let test = binary(Operator::Greater, counter, Expr::int(0));
            Stmt::Block(vec![Stmt::Declare(declaration), Stmt::While(test, vec![inner, step])])
        } else {
            let (left, right) = (random.pick(&operands).clone(), random.pick(&operands).clone());
            Stmt::If(binary(similar(Operator::Less, random), left, right), vec![inner], Vec::new())
        };
    });
}

/// Copies a statement to a place nearby, where the same names are likely to be known.
fn graft_statement(program: &mut Program, random: &mut Random) {
    let count = program.count_statements();
    let source = random.below(count);
    let mut copy = None;
    program.edit_statement(source, &mut |body, at| copy = Some(body[at].clone()));
    let target = random.between(source as i64 - 8, source as i64 + 8).clamp(0, count as i64 - 1);
    program.edit_statement(target as usize, &mut |body, at| drop(body.splice(at..at, copy.take())));
}

/// Lets one global stand for all locals of some name, as in programs that declare `i` and their buffers at the top.
fn make_global(program: &mut Program, random: &mut Random) {
    let mut locals = Vec::new();
    program.for_each_body(&mut |body| {
        for stmt in body {
            if let Stmt::Declare(local) = stmt {
                locals.push(Declaration { initializer: None, ..local.clone() });
            }
        }
    });
    if locals.is_empty() {
        return;
    }
    let global = random.pick(&locals).clone();
    program.for_each_body(&mut |body| {
        body.retain_mut(|stmt| {
            let Stmt::Declare(local) = stmt else { return true };
            if local.name != global.name {
                return true;
            }
            let Some(value) = local.initializer.take().filter(|_| local.dimensions.is_empty()) else { return false };
            *stmt = Stmt::Assign(Expr::Place(global.name.clone(), Vec::new()), value);
            true
        });
    });
    program.items.insert(0, Item::Global(global));
}

/// Hides a number from the compiler, or changes it.
fn mutate_number(program: &mut Program, random: &mut Random) {
    let whole = |expr: &Expr| if let Expr::Number(spelling) = expr { spelling.parse::<i32>().ok() } else { None };
    let mut sites = Vec::new();
    let mut site = 0;
    program.for_each_expr(&mut |expr| {
        sites.extend(whole(expr).map(|number| (site, number)));
        site += 1;
    });
    if sites.is_empty() {
        return;
    }
    let (site, number) = *random.pick(&sites);
    let changed = match random.below(6) {
        0 | 1 => hidden(number),
        2 => Expr::int(-number),
        3 => Expr::int(*random.pick(&[number / 2, number.wrapping_mul(2), 0, 1])),
        4 => Expr::int(1 << random.below(31)),
        _ => Expr::int(*random.pick(&[i32::MAX, i32::MIN, -1, i32::MAX - number])),
    };
    program.edit_expr(site, &mut |expr| *expr = changed.clone());
}

/// Reads the number from the input.
fn hidden(number: i32) -> Expr {
    Expr::Call("getint".to_owned(), vec![Expr::int(number), Expr::int(number)])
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
