//! Runs the statements of a description and collects the records that they define.
//!
//! As in TableGen, template arguments are evaluated at once, while a field keeps its expression until the record is
//! complete. A field that refers to another therefore sees the value that the last `let` gave it.

use super::ast::{Binding, BodyItem, Declaration, Definition, Expression, Kind, Parent, Statement, Template};
use super::expression::{Draft, DraftField, Scope};
use super::limits::{MAX_DEPTH, MAX_WORK};
use super::parse::parse;
use super::records::ClassSummary;
use super::{Field, Record, RecordId, Records, Type, Value};
use crate::error::{Location, Result};
use rustc_hash::FxHashMap;
use std::io;
use std::path::Path;
use std::rc::Rc;

/// Gives the text of an included file.
type Loader<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

/// Resolves the description `text`, which came from `path`. Includes are relative to the including file.
pub fn resolve(path: &Path, text: &str, load: Loader) -> Result<Records> {
    let mut resolver = Resolver {
        load,
        records: Records::default(),
        classes: FxHashMap::default(),
        multiclasses: FxHashMap::default(),
        anonymous: 0,
        depth: 0,
        work: 0,
    };
    resolver.file(path, text, &mut Context::default())?;
    Ok(resolver.records)
}

/// A template with the variables that were visible where it was written.
type Closure<Body> = (Rc<Template<Body>>, Scope);

pub struct Resolver<'a> {
    load: Loader<'a>,
    pub records: Records,
    classes: FxHashMap<String, Closure<Vec<BodyItem>>>,
    multiclasses: FxHashMap<String, Closure<Vec<Statement>>>,
    anonymous: usize,
    depth: usize,
    work: usize,
}

/// What surrounds a statement.
#[derive(Clone, Default)]
struct Context {
    scope: Scope,
    /// The enclosing `let ... in`s, outermost first.
    lets: Vec<(Binding, Scope)>,
    /// The name of the enclosing `defm`, and where the outermost one is.
    defm: Option<(String, Location)>,
}

impl Resolver<'_> {
    pub fn spend(&mut self, work: usize, location: &Location) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK {
            return Err(location.error(format!("the description expands past the limit of {MAX_WORK} steps")));
        }
        Ok(())
    }

    /// Runs one level of any recursion, within the limits.
    pub fn nested<T>(&mut self, location: &Location, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.spend(1, location)?;
        if self.depth >= 2 * MAX_DEPTH {
            return Err(location.error("this nests too deeply; does a class, a multiclass or a file contain itself?"));
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    fn file(&mut self, path: &Path, text: &str, context: &mut Context) -> Result<()> {
        self.records.files.push(path.to_owned());
        self.statements(&parse(&path.to_string_lossy(), text)?, context)
    }

    fn statements(&mut self, statements: &[Statement], context: &mut Context) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement, context))
    }

    fn statement(&mut self, statement: &Statement, context: &mut Context) -> Result<()> {
        match statement {
            Statement::Include(location, name) => self.include(location, name, context),
            Statement::Class(class) => self.declare_class(class, &context.scope),
            Statement::Multiclass(multiclass) => {
                let closure = (multiclass.clone(), context.scope.clone());
                match self.multiclasses.insert(multiclass.name.clone(), closure) {
                    Some((first, _)) => Err(multiclass.location.error(redefined(&first.name, &first.location))),
                    None => Ok(()),
                }
            }
            Statement::Def(head, body) => self.def(head, body, context),
            Statement::Defm(head) => self.defm(head, context),
            Statement::Defvar(binding) => {
                let value = self.evaluate(&binding.value, &context.scope, &mut Draft::default())?;
                context.scope = context.scope.with(&binding.name, value, &binding.location)?;
                Ok(())
            }
            Statement::Let(bindings, body) => {
                let mut inner = context.clone();
                inner.lets.extend(bindings.iter().map(|binding| (binding.clone(), context.scope.clone())));
                self.spend(8 * inner.lets.len(), &bindings[0].location)?;
                self.nested(&bindings[0].location, |this| this.statements(body, &mut inner))
            }
            Statement::Foreach(binding, body) => self.foreach(binding, body, context),
        }
    }

    fn include(&mut self, location: &Location, name: &str, context: &mut Context) -> Result<()> {
        let path = Path::new(&*location.file).with_file_name("").join(name);
        let text = (self.load)(&path).map_err(|error| location.error(format!("cannot read {name:?}: {error}")))?;
        self.spend(1000 + 10 * text.len(), location)?;
        self.nested(location, |this| this.file(&path, &text, context))
    }

    fn foreach(&mut self, binding: &Binding, body: &[Statement], context: &Context) -> Result<()> {
        let Value::List(items) = self.evaluate(&binding.value, &context.scope, &mut Draft::default())? else {
            return Err(binding.value.location.error("`foreach` needs a list or a range"));
        };
        items.into_iter().try_for_each(|item| {
            self.spend(8 * (1 + context.lets.len()) + body.len(), &binding.location)?;
            let mut inner =
                Context { scope: context.scope.with(&binding.name, item, &binding.location)?, ..context.clone() };
            self.nested(&binding.location, |this| this.statements(body, &mut inner))
        })
    }

    fn declare_class(&mut self, class: &Rc<Template<Vec<BodyItem>>>, scope: &Scope) -> Result<()> {
        if let Some(parent) = class.parents.iter().find(|parent| !self.classes.contains_key(&parent.name)) {
            return Err(parent.location.error(format!("there is no class `{}`", parent.name)));
        }
        if let Some((first, _)) = self.classes.insert(class.name.clone(), (class.clone(), scope.clone())) {
            return Err(class.location.error(redefined(&first.name, &first.location)));
        }
        let fields = class.body.iter().filter_map(|item| if let BodyItem::Field(f) = item { Some(f) } else { None });
        class.parameters.iter().chain(fields.clone()).try_for_each(|declaration| self.check_declared(declaration))?;
        let show = |declaration: &Declaration| format!("{} {}", declaration.ty, declaration.name);
        self.records.classes.push(ClassSummary {
            name: class.name.clone(),
            parameters: class.parameters.iter().map(show).collect(),
            parents: class.parents.iter().map(|parent| parent.name.clone()).collect(),
            fields: fields.map(show).collect(),
        });
        Ok(())
    }

    fn check_declared(&self, declaration: &Declaration) -> Result<()> {
        let mut ty = &declaration.ty;
        while let Type::List(item) = ty {
            ty = item;
        }
        match ty {
            Type::Class(name) if !self.classes.contains_key(name) => {
                Err(declaration.location.error(format!("there is no type or class `{name}`")))
            }
            _ => Ok(()),
        }
    }

    fn anonymous_name(&mut self) -> String {
        self.anonymous += 1;
        format!("anonymous_{}", self.anonymous - 1)
    }

    /// The name of a `def` or `defm`. A word that is no variable stands for itself, and inside a multiclass the
    /// `defm`'s name goes in front unless `NAME` places it.
    fn name(&mut self, head: &Definition, context: &Context) -> Result<String> {
        if head.name.is_empty() {
            return Ok(self.anonymous_name());
        }
        let places_prefix = head.name.iter().any(|part| matches!(&part.kind, Kind::Name(name) if name == "NAME"));
        let mut name = context.defm.as_ref().filter(|_| !places_prefix).map_or(String::new(), |defm| defm.0.clone());
        for part in &head.name {
            match &part.kind {
                Kind::Name(word) if context.scope.get(word).is_none() => name += word,
                _ => {
                    let value = self.evaluate(part, &context.scope, &mut Draft::default())?;
                    name += &self.text_of(&value, &part.location)?;
                }
            }
        }
        self.spend(name.len(), &head.location)?;
        Ok(name)
    }

    fn def(&mut self, head: &Definition, body: &[BodyItem], context: &Context) -> Result<()> {
        let mut draft = Draft { name: self.name(head, context)?, ..Draft::default() };
        for parent in &head.parents {
            self.inherit(&mut draft, parent, &context.scope, &mut Draft::default())?;
        }
        for (binding, scope) in &context.lets {
            self.spend(draft.fields.len(), &binding.location)?;
            draft.assign(binding, scope)?;
        }
        self.fill(&mut draft, body, &context.scope)?;
        let instantiated_at = context.defm.as_ref().map(|defm| defm.1.clone());
        self.finish(draft, head.name.is_empty(), &head.location, instantiated_at).map(drop)
    }

    /// The anonymous record `Class<arguments>`, whose arguments may use the fields of `user`.
    pub fn instance(&mut self, class: &Parent, scope: &Scope, user: &mut Draft) -> Result<RecordId> {
        let mut draft = Draft { name: self.anonymous_name(), ..Draft::default() };
        self.inherit(&mut draft, class, scope, user)?;
        self.finish(draft, true, &class.location, None)
    }

    fn defm(&mut self, head: &Definition, context: &Context) -> Result<()> {
        let outermost = context.defm.as_ref().map_or(&head.location, |defm| &defm.1).clone();
        let inner = Context { defm: Some((self.name(head, context)?, outermost)), ..context.clone() };
        head.parents.iter().try_for_each(|parent| self.expand(parent, &inner))
    }

    fn expand(&mut self, parent: &Parent, context: &Context) -> Result<()> {
        let Some((multiclass, outer)) = self.multiclasses.get(&parent.name).cloned() else {
            return Err(parent.location.error(format!("there is no multiclass `{}`", parent.name)));
        };
        let name = context.defm.as_ref().map_or("", |defm| &defm.0);
        let outer = outer.with("NAME", Value::Text(name.to_owned()), &parent.location)?;
        let scope = self.bind(&multiclass.parameters, outer, parent, &context.scope, &mut Draft::default())?;
        self.spend(8 * context.lets.len() + name.len() + multiclass.body.len(), &parent.location)?;
        let mut inner = Context { scope, ..context.clone() };
        self.nested(&parent.location, |this| {
            multiclass.parents.iter().try_for_each(|parent| this.expand(parent, &inner))?;
            this.statements(&multiclass.body, &mut inner)
        })
    }

    /// Extends `inner` with a template's parameters, from the arguments of `call` or from their defaults.
    fn bind(
        &mut self,
        parameters: &[Declaration],
        mut inner: Scope,
        call: &Parent,
        caller: &Scope,
        user: &mut Draft,
    ) -> Result<Scope> {
        if let Some(extra) = call.arguments.get(parameters.len()) {
            return Err(extra.location.error(format!("`{}` takes {} argument(s)", call.name, parameters.len())));
        }
        for (index, parameter) in parameters.iter().enumerate() {
            let (expression, scope): (&Expression, _) = match (call.arguments.get(index), &parameter.value) {
                (Some(argument), _) => (argument, caller),
                (None, Some(default)) => (default, &inner),
                (None, None) => {
                    return Err(call.location.error(format!("`{}` needs an argument `{}`", call.name, parameter.name)));
                }
            };
            let value = self.evaluate_as(expression, &parameter.ty, &parameter.name, scope, user)?;
            inner = inner.with(&parameter.name, value.with_width_of(&parameter.ty), &parameter.location)?;
        }
        Ok(inner)
    }

    fn inherit(&mut self, draft: &mut Draft, parent: &Parent, caller: &Scope, user: &mut Draft) -> Result<()> {
        let Some((class, outer)) = self.classes.get(&parent.name).cloned() else {
            return Err(parent.location.error(format!("there is no class `{}`", parent.name)));
        };
        self.spend(8 + draft.classes.len() + draft.name.len() + class.name.len(), &parent.location)?;
        let outer = outer.with("NAME", Value::Text(draft.name.clone()), &parent.location)?;
        let scope = self.bind(&class.parameters, outer, parent, caller, user)?;
        for grandparent in &class.parents {
            self.nested(&parent.location, |this| this.inherit(draft, grandparent, &scope, &mut Draft::default()))?;
        }
        if !draft.classes.contains(&class.name) {
            draft.classes.push(class.name.clone());
        }
        self.fill(draft, &class.body, &scope)
    }

    fn fill(&mut self, draft: &mut Draft, body: &[BodyItem], scope: &Scope) -> Result<()> {
        for item in body {
            match item {
                BodyItem::Let(binding) => {
                    self.spend(1 + draft.fields.len() / 8, &binding.location)?;
                    draft.assign(binding, scope)?;
                }
                BodyItem::Field(field) => {
                    self.spend(field.name.len() + draft.fields.len() / 8, &field.location)?;
                    self.check_declared(field)?;
                    draft.declare(field, scope)?;
                }
            }
        }
        Ok(())
    }

    fn finish(
        &mut self,
        mut draft: Draft,
        anonymous: bool,
        location: &Location,
        instantiated_at: Option<Location>,
    ) -> Result<RecordId> {
        let mut fields = Vec::new();
        for index in 0..draft.fields.len() {
            let value = self.field_value(&mut draft, index)?;
            let DraftField { name, ty, .. } = &draft.fields[index];
            fields.push(Field { name: name.clone(), ty: ty.clone(), value });
        }
        if let Some(first) = self.records.find(&draft.name) {
            return Err(location.error(redefined(&draft.name, &self.records[first].location)));
        }
        self.spend(32, location)?;
        let Draft { name, classes, .. } = draft;
        Ok(self.records.push(Record { name, anonymous, location: location.clone(), instantiated_at, classes, fields }))
    }
}

fn redefined(name: &str, first: &Location) -> String {
    format!("`{name}` is already defined at {first}")
}
