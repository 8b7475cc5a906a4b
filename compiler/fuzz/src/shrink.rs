//! Shrinks a failing program by greedy edits of its tree, coarse ones first, after Regehr and others' C-Reduce.
//!
//! An edit counts only if the program stays valid and well defined, which is checked before the costly test is.

use crate::case::Case;
use crate::inline;
use crate::syntax::{Expr, Item, Program, Stmt, reader_arity};

/// Applies one kind of edit at the numbered site, and says whether there is such a site.
type Edit = fn(&mut Program, usize) -> bool;

const EDITS: [Edit; 15] = [
    |program, site| edit_statement(program, site, |body, at| drop(body.drain(at..))),
    |program, site| edit_statement(program, site, |body, at| drop(body.remove(at))),
    |program, site| edit_statement(program, site, |body, at| unwrap(body, at, 0)),
    |program, site| edit_statement(program, site, |body, at| unwrap(body, at, 1)),
    |program, site| edit_expr(program, site, |expr| replace_by_child(expr, 0)),
    |program, site| edit_expr(program, site, |expr| replace_by_child(expr, 1)),
    |program, site| edit_expr(program, site, |expr| replace_by_number(expr, 1)),
    |program, site| edit_expr(program, site, |expr| replace_by_number(expr, 0)),
    |program, site| edit_expr(program, site, drop_input_or_values),
    remove_parameter,
    inline::function,
    inline::variable,
    inline::print_instead,
    |program, site| edit_statement(program, site, |body, at| _ = initialize_at_once(body, at)),
    use_earlier_variable,
];

/// The smallest case found in `max_tests` calls of `still_fails`.
pub fn shrink(case: Case, max_tests: usize, still_fails: &mut dyn FnMut(&Case) -> bool) -> Case {
    let mut tests = 0..max_tests;
    shrink_until(case, &mut |candidate| tests.next().map(|_| still_fails(candidate)))
}

/// The smallest case found until `still_fails` gives up with `None`.
pub fn shrink_until(mut case: Case, still_fails: &mut dyn FnMut(&Case) -> Option<bool>) -> Case {
    let mut progress = true;
    while std::mem::take(&mut progress) {
        for edit in EDITS {
            let mut site = 0;
            loop {
                let mut program = case.program.clone();
                if !edit(&mut program, site) {
                    break;
                }
                match case.edited(program).map(|candidate| (still_fails(&candidate), candidate)) {
                    Some((None, _)) => return case,
                    Some((Some(true), smaller)) => (case, progress) = (smaller, true),
                    _ => site += 1,
                }
            }
        }
    }
    case
}

fn edit_statement(program: &mut Program, site: usize, mut edit: fn(&mut Vec<Stmt>, usize)) -> bool {
    let exists = site < program.count_statements();
    program.edit_statement(site, &mut edit);
    exists
}

fn edit_expr(program: &mut Program, site: usize, mut edit: fn(&mut Expr)) -> bool {
    let exists = site < program.count_exprs();
    program.edit_expr(site, &mut edit);
    exists
}

/// Replaces a block, a loop or a branch by one of its bodies.
fn unwrap(body: &mut Vec<Stmt>, at: usize, which: usize) {
    let inner = body[at].bodies().into_iter().nth(which).filter(|inner| !inner.is_empty()).cloned();
    if let Some(inner) = inner {
        body.splice(at..=at, inner);
    }
}

fn replace_by_child(expr: &mut Expr, which: usize) {
    if let Some(child) = expr.children().into_iter().nth(which).cloned() {
        *expr = child;
    }
}

fn replace_by_number(expr: &mut Expr, number: i32) {
    if !matches!(expr, Expr::Number(_)) {
        *expr = Expr::int(number);
    }
}

fn drop_input_or_values(expr: &mut Expr) {
    match expr {
        Expr::Call(name, description) if reader_arity(name) == Some(0) => *expr = description[0].clone(),
        Expr::List(values) => values.truncate(values.len() / 2),
        _ => {}
    }
}

/// Makes `int x = e;` of `int x; x = e;`.
fn initialize_at_once(body: &mut Vec<Stmt>, at: usize) -> Option<()> {
    let [Stmt::Declare(declared), Stmt::Assign(place, value)] = body.get_mut(at..at + 2)? else { return None };
    if *place == Expr::Place(declared.name.clone(), Vec::new()) {
        declared.initializer = Some(value.clone());
        body.remove(at + 1);
    }
    Some(())
}

/// Puts one of the few variables that were first used just before a variable in its place. That frees an inner loop
/// from the counter of the loop around it, which can then go.
fn use_earlier_variable(program: &mut Program, site: usize) -> bool {
    const TRIES: usize = 3;
    let (mut names, mut uses) = (Vec::<String>::new(), 0);
    program.for_each_expr(&mut |expr| match expr {
        Expr::Place(name, subscripts) if subscripts.is_empty() => {
            if !names.contains(name) {
                names.push(name.clone());
            }
            if uses == site / TRIES {
                let earlier = names.iter().take_while(|&it| it != &*name).collect::<Vec<_>>();
                *name = earlier.into_iter().nth_back(site % TRIES).unwrap_or(name).clone();
            }
            uses += 1;
        }
        _ => {}
    });
    site / TRIES < uses
}

/// Removes a parameter that is not used, and its argument at every call.
fn remove_parameter(program: &mut Program, site: usize) -> bool {
    let functions = program.items.iter_mut().filter_map(|item| match item {
        Item::Function(function) => Some(function),
        Item::Global(_) => None,
    });
    let mut first = 0;
    for function in functions {
        if site - first < function.parameters.len() {
            function.parameters.remove(site - first);
            let function = function.name.clone();
            program.for_each_expr(&mut |expr| match expr {
                Expr::Call(name, arguments) if *name == function => drop(arguments.remove(site - first)),
                _ => {}
            });
            return true;
        }
        first += function.parameters.len();
    }
    false
}
