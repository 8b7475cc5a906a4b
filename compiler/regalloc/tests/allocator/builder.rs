//! A made-up machine, and a short way to write code for it.

use sysyc_regalloc::{
    Allocation, Class, Clobbers, Code, Edit, Kind, Operand, Options, Reg, RegSet, Registers, Role, VReg, allocate,
    check,
};

/// Integers are 0 to 15 and floats 32 to 47. The upper six of each are preserved, floats only partly.
pub fn machine() -> Registers {
    Registers {
        int: (0..16).map(Reg).collect(),
        float: (32..48).map(Reg).collect(),
        preserved: (10..16).chain(42..48).map(Reg).collect(),
        saves_in_pairs: true,
        reuse_distance: 0,
    }
}

pub fn standard_clobbers() -> Clobbers {
    Clobbers { whole: (0..10).chain(32..42).map(Reg).collect(), partly: (42..48).map(Reg).collect::<RegSet>() }
}

#[derive(Default)]
pub struct Builder {
    pub code: Code,
    classes: Vec<Class>,
    /// The block of each instruction.
    blocks: Vec<usize>,
    block_count: usize,
}

impl Builder {
    pub fn block(&mut self, frequency: f64, successors: &[usize]) {
        self.code.start_block(frequency, successors.iter().copied());
        self.block_count += 1;
    }

    pub fn vreg(&mut self, class: Class) -> VReg {
        self.classes.push(class);
        self.code.add_vreg(class)
    }

    pub fn class(&self, vreg: VReg) -> Class {
        self.classes[vreg.index()]
    }

    pub fn push(&mut self, kind: Kind, operands: impl IntoIterator<Item = (VReg, Role)>) -> usize {
        self.blocks.push(self.block_count - 1);
        self.code.push(kind, operands.into_iter().map(|(vreg, role)| Operand::new(vreg, role)))
    }

    /// An instruction without a result, such as a store or a terminator.
    pub fn consume(&mut self, uses: &[VReg]) {
        self.push(Kind::Plain, uses.iter().map(|&vreg| (vreg, Role::Use)));
    }

    pub fn compute(&mut self, class: Class, uses: &[VReg]) -> VReg {
        let result = self.vreg(class);
        self.push(Kind::Plain, uses.iter().map(|&vreg| (vreg, Role::Use)).chain([(result, Role::Def)]));
        result
    }

    pub fn int(&mut self, uses: &[VReg]) -> VReg {
        self.compute(Class::Int, uses)
    }

    pub fn constant(&mut self, class: Class, cost: u8) -> VReg {
        let result = self.vreg(class);
        self.push(Kind::Remat { cost }, [(result, Role::Def)]);
        result
    }

    pub fn copy(&mut self, pairs: impl IntoIterator<Item = (VReg, VReg)>) {
        self.push(Kind::Copy, pairs.into_iter().flat_map(|(to, from)| [(to, Role::Def), (from, Role::Use)]));
    }

    /// Gives each value the next argument register of its bank.
    fn in_order(&self, values: &[VReg], role: fn(Reg) -> Role) -> Vec<(VReg, Role)> {
        let mut next = [0, 32];
        let place = |&vreg: &VReg| {
            let next = &mut next[usize::from(self.class(vreg) != Class::Int)];
            *next += 1;
            (vreg, role(Reg(*next - 1)))
        };
        values.iter().map(place).collect()
    }

    pub fn parameters(&mut self, classes: &[Class]) -> Vec<VReg> {
        let values: Vec<VReg> = classes.iter().map(|&class| self.vreg(class)).collect();
        self.push(Kind::Plain, self.in_order(&values, Role::FixedDef));
        values
    }

    pub fn call(&mut self, clobbers: Clobbers, class: Class, arguments: &[VReg]) -> VReg {
        let result = self.vreg(class);
        let operands = [self.in_order(arguments, Role::FixedUse), self.in_order(&[result], Role::FixedDef)];
        self.push(Kind::Call(clobbers), operands.concat());
        result
    }

    pub fn ret(&mut self, value: VReg) {
        self.push(Kind::Plain, self.in_order(&[value], Role::FixedUse));
    }

    /// Allocates, and fails the test unless the checker agrees.
    pub fn allocate(&self, registers: &Registers, options: &Options) -> Allocation {
        let allocation = allocate(&self.code, registers, options);
        assert_eq!(check(&self.code, &allocation), Ok(()), "{options:?}");
        allocation
    }

    pub fn insts_in(&self, block: usize) -> impl Iterator<Item = usize> {
        (0..self.blocks.len()).filter(move |&inst| self.blocks[inst] == block)
    }

    pub fn edits_in(&self, allocation: &Allocation, block: usize) -> Vec<Edit> {
        self.insts_in(block).flat_map(|inst| allocation.edits_before(inst)).copied().collect()
    }
}
