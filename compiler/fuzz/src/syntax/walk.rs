//! Walks over the tree, for the edits of the mutator and the shrinker.

use std::collections::HashSet;

use super::{Declaration, Expr, Item, Program, Stmt, reader_arity};

impl Expr {
    pub fn children(&mut self) -> Vec<&mut Expr> {
        match self {
            Expr::Number(_) | Expr::Text(_) => Vec::new(),
            Expr::Call(name, arguments) => {
                arguments.iter_mut().take(reader_arity(name).unwrap_or(usize::MAX)).collect()
            }
            Expr::List(children) | Expr::Place(_, children) => children.iter_mut().collect(),
            Expr::Unary(_, inner) => vec![inner],
            Expr::Binary(_, left, right) => vec![left, right],
        }
    }

    pub fn walk(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }
}

impl Declaration {
    fn exprs(&mut self) -> Vec<&mut Expr> {
        self.dimensions.iter_mut().chain(&mut self.initializer).collect()
    }
}

impl Stmt {
    pub fn exprs(&mut self) -> Vec<&mut Expr> {
        match self {
            Stmt::Declare(declaration) => declaration.exprs(),
            Stmt::Assign(place, value) => vec![place, value],
            Stmt::Evaluate(expr) | Stmt::If(expr, ..) | Stmt::While(expr, _) | Stmt::Return(Some(expr)) => vec![expr],
            Stmt::Block(_) | Stmt::Break | Stmt::Continue | Stmt::Return(None) => Vec::new(),
        }
    }

    pub fn bodies(&mut self) -> Vec<&mut Vec<Stmt>> {
        match self {
            Stmt::Block(body) | Stmt::While(_, body) => vec![body],
            Stmt::If(_, then, otherwise) => vec![then, otherwise],
            _ => Vec::new(),
        }
    }
}

fn walk_body(body: &mut Vec<Stmt>, visit: &mut dyn FnMut(&mut Vec<Stmt>)) {
    visit(body);
    body.iter_mut().flat_map(Stmt::bodies).for_each(|inner| walk_body(inner, visit));
}

impl Item {
    pub fn name(&self) -> &str {
        match self {
            Item::Global(declaration) => &declaration.name,
            Item::Function(function) => &function.name,
        }
    }

    fn for_each_expr(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        match self {
            Item::Global(declaration) => declaration.exprs().into_iter().for_each(|expr| expr.walk(visit)),
            Item::Function(function) => {
                for parameter in &mut function.parameters {
                    let dimensions = parameter.length.iter_mut().chain(parameter.row.iter_mut().flatten());
                    dimensions.for_each(|dimension| dimension.walk(visit));
                }
                walk_body(&mut function.body, &mut |body| {
                    body.iter_mut().flat_map(Stmt::exprs).for_each(|expr| expr.walk(visit));
                });
            }
        }
    }
}

impl Program {
    /// Visits every list of statements, outer ones first.
    pub fn for_each_body(&mut self, visit: &mut dyn FnMut(&mut Vec<Stmt>)) {
        for item in &mut self.items {
            if let Item::Function(function) = item {
                walk_body(&mut function.body, visit);
            }
        }
    }

    /// Visits every expression, outer ones first, but not the descriptions of input.
    pub fn for_each_expr(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        self.items.iter_mut().for_each(|item| item.for_each_expr(visit));
    }

    pub fn count_statements(&mut self) -> usize {
        let mut count = 0;
        self.for_each_body(&mut |body| count += body.len());
        count
    }

    pub fn count_exprs(&mut self) -> usize {
        let mut count = 0;
        self.for_each_expr(&mut |_| count += 1);
        count
    }

    /// Gives `edit` the list that holds the statement numbered `target`, and its place there.
    pub fn edit_statement(&mut self, target: usize, edit: &mut dyn FnMut(&mut Vec<Stmt>, usize)) {
        let mut passed = 0;
        self.for_each_body(&mut |body| {
            let numbers = passed..passed + body.len();
            passed = numbers.end;
            if numbers.contains(&target) {
                edit(body, target - numbers.start);
            }
        });
    }

    pub fn edit_expr(&mut self, target: usize, edit: &mut dyn FnMut(&mut Expr)) {
        let mut number = 0;
        self.for_each_expr(&mut |expr| {
            if number == target {
                edit(expr);
            }
            number += 1;
        });
    }

    /// Drops the functions and globals that `main` does not reach. Names are declared before use, so one sweep does.
    pub fn prune(&mut self) {
        let mut used = HashSet::from(["main".to_owned()]);
        for item in self.items.iter_mut().rev() {
            if used.contains(item.name()) {
                item.for_each_expr(&mut |expr| {
                    if let Expr::Place(name, _) | Expr::Call(name, _) = expr {
                        used.insert(name.clone());
                    }
                });
            }
        }
        self.items.retain(|item| used.contains(item.name()));
    }
}
