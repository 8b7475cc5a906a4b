//! The shrinker's edits that put a definition in the place of its use. They pay no heed to scopes or side effects,
//! since whatever comes of an edit is checked.

use crate::syntax::{Declaration, Expr, Function, Item, Program, Stmt};

/// Replaces the numbered statement, if it declares a scalar, by putting its first value in place of each later use.
pub fn variable(program: &mut Program, site: usize) -> bool {
    let exists = site < program.count_statements();
    program.edit_statement(site, &mut |body, at| {
        let Stmt::Declare(Declaration { name, initializer: Some(value), .. }) = body[at].clone() else { return };
        if !matches!(value, Expr::List(_)) {
            body.remove(at);
            substitute(&mut body[at..], &name, &value);
        }
    });
    exists
}

fn substitute(body: &mut [Stmt], name: &str, value: &Expr) {
    fn replace(expr: &mut Expr, name: &str, value: &Expr) {
        match expr {
            Expr::Place(used, subscripts) if used == name && subscripts.is_empty() => *expr = value.clone(),
            _ => expr.children().into_iter().for_each(|child| replace(child, name, value)),
        }
    }
    for stmt in body {
        stmt.exprs().into_iter().for_each(|expr| replace(expr, name, value));
        stmt.bodies().into_iter().for_each(|inner| substitute(inner, name, value));
    }
}

/// If the numbered statement has the only call of a function, puts that function's body before it.
pub fn function(program: &mut Program, site: usize) -> bool {
    let exists = site < program.count_statements();
    let mut calls = Vec::new();
    program.for_each_expr(&mut |expr| {
        calls.extend(if let Expr::Call(name, _) = expr { Some(name.clone()) } else { None })
    });
    let called_once = |item: &Item| match item {
        Item::Function(function) if calls.iter().filter(|name| **name == function.name).count() == 1 => {
            Some(function.clone())
        }
        _ => None,
    };
    let functions: Vec<_> = program.items.iter().filter_map(called_once).collect();
    program.edit_statement(site, &mut |body, at| {
        let mut before = None;
        for expr in body[at].exprs() {
            expr.walk(&mut |part| {
                let Expr::Call(name, arguments) = part else { return };
                if let Some(function) = functions.iter().find(|function| function.name == *name && before.is_none()) {
                    let (statements, result) = expand(function, arguments);
                    (before, *part) = (Some(statements), result);
                }
            });
        }
        body.splice(at..at, before.unwrap_or_default());
    });
    exists
}

/// The statements of a call, and its result.
fn expand(function: &Function, arguments: &[Expr]) -> (Vec<Stmt>, Expr) {
    let mut statements = Vec::new();
    for (parameter, argument) in function.parameters.iter().zip(arguments) {
        let (ty, name) = (parameter.ty, parameter.name.clone());
        if *argument != Expr::Place(name.clone(), Vec::new()) {
            let initializer = Some(argument.clone());
            statements.push(Stmt::Declare(Declaration {
                constant: false,
                ty,
                name,
                dimensions: Vec::new(),
                initializer,
            }));
        }
    }
    statements.extend(function.body.iter().cloned());
    let Some(Stmt::Return(result)) = statements.last().cloned() else { return (statements, Expr::int(0)) };
    statements.pop();
    (statements, result.unwrap_or(Expr::int(0)))
}

/// Makes the numbered statement print what it assigns, so that all that leads from there to the output can go.
pub fn print_instead(program: &mut Program, site: usize) -> bool {
    let exists = site < program.count_statements();
    program.edit_statement(site, &mut |body, at| {
        if let Stmt::Assign(_, value) = &body[at] {
            body[at] = Stmt::Evaluate(Expr::Call("putint".to_owned(), vec![value.clone()]));
        }
    });
    exists
}
