//! Reads textual IR, a line at a time. Names may be used before they are defined, so declarations are read first,
//! then instructions and edges, then operands.

use rustc_hash::FxHashMap;

use super::VERSION;
use super::lexer::{Line, Parsed};
use crate::verify::verify_located;
use crate::{
    Block, BlockHints, Callee, Cond, FCond, FuncId, Function, Global, LaneBits, Lib, Module, Op, Packed, Reduction,
    Type, Value,
};
use crate::{ParseError, eval};

/// Parses and verifies a module.
pub fn parse(source: &str) -> Result<Module, ParseError> {
    let mut reader = ModuleReader::default();
    let mut lines = Line::all(source);
    let mut bodies = Vec::new();
    while let Some(mut line) = lines.next() {
        if let Some((id, params)) = reader.declaration(&mut line)? {
            let mut closed = false;
            let body: Vec<Line> = lines
                .by_ref()
                .take_while(|line| {
                    closed = line.peek() == "}";
                    !closed
                })
                .collect();
            if !closed {
                return Err(line.error("the function has no closing `}`"));
            }
            bodies.push((id, line, params, body));
        }
    }
    let mut places = FxHashMap::default();
    for (id, heading, values, body) in bodies {
        let f = &mut reader.module.functions[id.index()];
        let mut body_reader = BodyReader { f, symbols: &reader.symbols, values, blocks: FxHashMap::default() };
        let insts = body_reader.read(&body)?;
        places.insert(body_reader.f.name.clone(), (heading, insts));
    }
    verify_located(&reader.module).map_err(|(error, inst)| {
        let place = places.get(&error.name).map(|(heading, insts)| {
            insts.iter().find(|(value, _)| Some(*value) == inst).map_or(heading, |(_, line)| line)
        });
        place
            .map_or(ParseError { line: 1, column: 1, message: error.to_string() }, |line| line.error(error.to_string()))
    })?;
    Ok(reader.module)
}

type Names<'a, T> = FxHashMap<&'a str, T>;

fn define<'a, T>(names: &mut Names<'a, T>, line: &Line, name: &'a str, item: T) -> Parsed<()> {
    names.insert(name, item).map_or(Ok(()), |_| Err(line.error(format!("`{name}` is defined twice"))))
}

fn read_type(line: &mut Line) -> Parsed<Type> {
    line.take("a type", Type::from_name)
}

/// The `[words]` of a global or slot, at most 2 GiB.
fn read_size(line: &mut Line) -> Parsed<u32> {
    line.expect("[")?;
    let words =
        line.take("a size of at most 2^29 words", |token| token.parse().ok().filter(|&words| words <= 1 << 29))?;
    line.expect("]")?;
    Ok(words)
}

#[derive(Default)]
struct ModuleReader<'a> {
    module: Module,
    /// A global's or string's address, or a call of a function.
    symbols: Names<'a, Op>,
}

impl<'a> ModuleReader<'a> {
    /// Reads a top-level line. For a function, returns its id and its parameters.
    fn declaration(&mut self, line: &mut Line<'a>) -> Parsed<Option<(FuncId, Names<'a, Value>)>> {
        let start = *line;
        match line.advance() {
            "sysyc-ir" => {
                let known = |token: &str| token.parse().ok().filter(|version| (1..=VERSION).contains(version));
                line.take(&format!("a format version up to {VERSION}"), known)?;
            }
            keyword @ ("global" | "const") => self.global(line, keyword == "const")?,
            "string" => {
                let name = line.name('$')?;
                line.expect("=")?;
                let id = self.module.add_string(line.string()?);
                define(&mut self.symbols, line, name, Op::String(id))?;
            }
            "func" => return self.heading(line).map(Some),
            _ => return Err(start.error("expected `func`, `global`, `const` or `string`")),
        }
        line.end().map(|()| None)
    }

    fn global(&mut self, line: &mut Line<'a>, constant: bool) -> Parsed<()> {
        let name = line.name('@')?;
        let mut global = Global { constant, ..Global::zeroed(&name[1..], read_size(line)?) };
        global.range = line.eat("in").then(|| read_ends(line)).transpose()?;
        if line.eat("=") {
            line.expect("{")?;
            let mut next = 0;
            global.init = line.list("}", |line| {
                let in_order = |token: &str| token.parse().ok().filter(|at| (next..global.words).contains(at));
                let at = line.take("a rising index inside the global", in_order)?;
                next = at + 1;
                line.expect(":")?;
                Ok((at, line.number::<i32>()? as u32))
            })?;
            line.expect("}")?;
        }
        define(&mut self.symbols, line, name, Op::Global(self.module.add_global(global)))
    }

    fn heading(&mut self, line: &mut Line<'a>) -> Parsed<(FuncId, Names<'a, Value>)> {
        let ret = read_type(line)?;
        let name = line.name('@')?;
        let mut f = Function::new(&name[1..], &[], ret);
        let mut params = Names::default();
        line.expect("(")?;
        line.list(")", |line| {
            let name = line.name('%')?;
            line.expect(":")?;
            let param = f.add_param(read_type(line)?);
            if line.eat("exclusive") {
                f.exclusive_params.push(param);
            }
            read_range(line, &mut f, param)?;
            define(&mut params, line, name, param)
        })?;
        line.expect(")")?;
        line.expect("{")?;
        line.end()?;
        let id = self.module.add_function(f);
        define(&mut self.symbols, line, name, Op::Call(Callee::Func(id)))?;
        Ok((id, params))
    }
}

/// An operand that is yet to be looked up: where it stands, and for a phi, its edge.
type Operand<'a> = (Line<'a>, Option<Block>);

struct BodyReader<'a, 'r> {
    f: &'r mut Function,
    symbols: &'r Names<'a, Op>,
    values: Names<'a, Value>,
    blocks: Names<'a, Block>,
}

fn label<'a>(mut line: Line<'a>) -> Option<(&'a str, Line<'a>)> {
    let name = line.advance();
    line.eat(":").then_some((name, line))
}

impl<'a> BodyReader<'a, '_> {
    /// Returns each instruction with its line.
    fn read(&mut self, lines: &[Line<'a>]) -> Parsed<Vec<(Value, Line<'a>)>> {
        for (name, mut line) in lines.iter().copied().filter_map(label) {
            let block = if self.blocks.is_empty() { self.f.entry() } else { self.f.add_block() };
            define(&mut self.blocks, &line, name, block)?;
            *self.f.hints_mut(block) = read_hints(&mut line)?;
        }
        let mut current = None;
        let mut insts = Vec::new();
        for &start in lines {
            let mut line = start;
            if let Some((name, _)) = label(line) {
                current = self.blocks.get(name).copied();
            } else if line.eat("slot") {
                let name = line.name('&')?;
                let address = self.f.add_slot(read_size(&mut line)?);
                define(&mut self.values, &line, name, address)?;
                line.end()?;
            } else {
                let block = current.filter(|&block| !self.f.is_terminated(block));
                let block = block.ok_or_else(|| line.error("expected a label"))?;
                insts.push((self.instruction(&mut line, block)?, start));
            }
        }
        for ((inst, operands), line) in &insts {
            self.resolve(*inst, operands, line)?;
        }
        Ok(insts.into_iter().map(|((inst, _), line)| (inst, line)).collect())
    }

    fn instruction(&mut self, line: &mut Line<'a>, block: Block) -> Parsed<(Value, Vec<Operand<'a>>)> {
        let result = line.peek().starts_with('%').then(|| line.name('%')).transpose()?;
        if result.is_some() {
            line.expect("=")?;
        }
        let start = *line;
        let mnemonic = line.advance();
        let ty = if result.is_some() { read_type(line)? } else { Type::Void };
        let (inst, operands) = match mnemonic {
            "jump" | "branch" | "switch" if result.is_none() => self.edges(line, block, mnemonic)?,
            "call" | "fork" => {
                let callee = line.take("a function", |name| self.callee(name, mnemonic == "fork"))?;
                line.expect("(")?;
                let operands = line.list(")", skip_operand)?;
                line.expect(")")?;
                (self.f.append(block, Op::Call(callee), ty, &[]), operands)
            }
            "phi" => (self.f.append(block, Op::Phi, ty, &[]), line.list("!", |line| self.phi_operand(line))?),
            _ => {
                let op = operation(mnemonic).ok_or_else(|| start.error("expected an operation"))?;
                (self.f.append(block, op, ty, &[]), line.list("!", skip_operand)?)
            }
        };
        read_range(line, self.f, inst)?;
        if line.eat("!") {
            self.f.set_line(inst, line.number()?);
        }
        line.end()?;
        if let Some(name) = result {
            define(&mut self.values, &start, name, inst)?;
        }
        Ok((inst, operands))
    }

    fn callee(&self, name: &str, forked: bool) -> Option<Callee> {
        match self.symbols.get(name) {
            Some(&Op::Call(Callee::Func(id))) => Some(if forked { Callee::Fork(id) } else { Callee::Func(id) }),
            _ => Lib::from_name(name).filter(|_| !forked).map(Callee::Lib),
        }
    }

    fn block(&self, line: &mut Line) -> Parsed<Block> {
        line.take("a block's label", |name| self.blocks.get(name).copied())
    }

    fn phi_operand(&self, line: &mut Line<'a>) -> Parsed<Operand<'a>> {
        line.expect("[")?;
        let pred = self.block(line)?;
        line.expect(":")?;
        let (at, _) = skip_operand(line)?;
        line.expect("]")?;
        Ok((at, Some(pred)))
    }

    fn edges(&mut self, line: &mut Line<'a>, block: Block, mnemonic: &str) -> Parsed<(Value, Vec<Operand<'a>>)> {
        let mut operands = Vec::new();
        if mnemonic != "jump" {
            operands.push(skip_operand(line)?);
            line.expect(",")?;
        }
        let pending = self.f.leaf(Op::Unset, Type::Void);
        match (mnemonic, line.list("!", |line| self.block(line))?.as_slice()) {
            ("jump", &[target]) => self.f.set_jump(block, target),
            ("branch", &[yes, no]) if yes != no => self.f.set_branch(block, pending, yes, no),
            ("switch", cases @ [_, ..]) => self.f.set_switch(block, pending, cases),
            _ => return Err(line.error(format!("wrong targets for a {mnemonic}"))),
        }
        Ok((self.f.terminator(block), operands))
    }

    fn resolve(&mut self, inst: Value, operands: &[Operand<'a>], line: &Line) -> Parsed<()> {
        let mut operands = operands.to_vec();
        if self.f.op(inst) == Op::Phi {
            let by_edge: FxHashMap<_, _> = operands.iter().map(|&operand| (operand.1, operand)).collect();
            let preds = self.f.preds(self.f.home(inst));
            let ordered: Option<Vec<_>> = preds.iter().map(|&pred| by_edge.get(&Some(pred)).copied()).collect();
            operands = ordered
                .filter(|ordered| ordered.len() == operands.len())
                .ok_or_else(|| line.error("a phi needs one value for each predecessor"))?;
        }
        let args = operands.iter().map(|&(at, _)| self.operand(at)).collect::<Parsed<Vec<_>>>()?;
        self.f.set_args(inst, &args);
        Ok(())
    }

    fn operand(&mut self, start: Line) -> Parsed<Value> {
        let mut line = start;
        let token = line.advance();
        if let Some(&value) = self.values.get(token) {
            return Ok(value);
        }
        if let Some(&symbol) = self.symbols.get(token).filter(|symbol| symbol.is_leaf()) {
            return Ok(self.f.leaf(symbol, Type::Ptr));
        }
        if let Ok(truth) = token.parse() {
            return Ok(self.f.bool(truth));
        }
        let ty = if line.eat(":") { read_type(&mut line)? } else { Type::I32 };
        let bits = match token.strip_prefix("0x") {
            _ if ty == Type::Void => None,
            Some(digits) => i64::from_str_radix(digits, 16).ok(),
            None if ty.is_float() => token.parse().ok().map(eval::bits_of),
            None => token.parse().ok().filter(|&bits| ty.normalize(bits) == bits),
        };
        Ok(self.f.constant(ty, bits.ok_or_else(|| start.error(format!("`{token}` is not a value")))?))
    }
}

fn skip_operand<'a>(line: &mut Line<'a>) -> Parsed<Operand<'a>> {
    let start = *line;
    line.advance();
    if line.eat(":") {
        read_type(line)?;
    }
    Ok((start, None))
}

/// The `in [low, high]` that an `i32` parameter, load or call may have.
fn read_range(line: &mut Line, f: &mut Function, value: Value) -> Parsed<()> {
    let may_have = f.ty(value).element() == Type::I32 && matches!(f.op(value), Op::Param(_) | Op::Load | Op::Call(_));
    if may_have && line.eat("in") {
        f.set_known_range(value, Some(read_ends(line)?));
    }
    Ok(())
}

fn read_ends(line: &mut Line) -> Parsed<(i32, i32)> {
    line.expect("[")?;
    let low = line.number()?;
    line.expect(",")?;
    let high = line.take("a number that is not less", |token| token.parse().ok().filter(|&high| low <= high))?;
    line.expect("]").map(|()| (low, high))
}

fn read_hints(line: &mut Line) -> Parsed<BlockHints> {
    let percent = |token: &str| token.parse().ok().filter(|&odds| odds <= 100);
    let odds = line.eat("odds").then(|| line.take("a percentage", percent)).transpose()?;
    let [remainder, unrolled, border] = ["remainder", "unrolled", "border"].map(|hint| line.eat(hint));
    let hints = BlockHints { odds, remainder, unrolled, border };
    line.end().map(|()| hints)
}

fn operation(mnemonic: &str) -> Option<Op> {
    match mnemonic.split_once('.') {
        None => Op::PLAIN.iter().copied().find(|op| op.properties().name == mnemonic),
        Some(("cmp", cond)) => Cond::from_name(cond).map(Op::Cmp),
        Some(("fcmp", cond)) => FCond::from_name(cond).map(Op::FCmp),
        Some(("reduce", how)) => Reduction::from_name(how).map(Op::Reduce),
        Some(("packed", rest)) => {
            let (how, lane) = rest.split_once('.')?;
            Some(Op::Packed(Packed::from_name(how)?, LaneBits::from_name(lane)?))
        }
        Some(("extract", lane)) => lane.parse().ok().map(Op::Extract),
        Some(("insert", lane)) => lane.parse().ok().map(Op::Insert),
        Some(("index", stride)) => stride.parse().ok().map(Op::Index),
        Some(("shuffle", picks)) => {
            picks.bytes().map(|digit| digit.wrapping_sub(b'0')).collect::<Vec<_>>().try_into().ok().map(Op::Shuffle)
        }
        _ => None,
    }
}
