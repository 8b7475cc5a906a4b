//! The selection graph: one function as uniform nodes, whose kinds `target.td` declares.
//!
//! A node sits in a block, or floats. Constants and addresses float, and are selected afresh for each user.

use super::convention::Location;
use crate::description::Storage;
use crate::mir::{BlockId, Memory, Opcode, Operand, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use sysyc_ir::{self as ir, Variables};

include!(concat!(env!("OUT_DIR"), "/nodes.rs"));

impl Type {
    pub fn storage(self) -> Storage {
        match self {
            Type::F32 => Storage::Float,
            Type::V4i32 | Type::V4f32 => Storage::Vector,
            _ => Storage::Int,
        }
    }
}

pub fn type_of(ty: ir::Type) -> Type {
    match ty {
        ir::Type::Void => Type::Void,
        ir::Type::I1 => Type::I1,
        ir::Type::I32 => Type::I32,
        ir::Type::I64 | ir::Type::Ptr => Type::I64,
        ir::Type::F32 => Type::F32,
        ir::Type::V4I32 => Type::V4i32,
        ir::Type::V4F32 => Type::V4f32,
    }
}

pub type NodeId = usize;

pub struct Node {
    pub kind: Kind,
    pub ty: Type,
    pub inputs: SmallVec<[NodeId; 3]>,
    /// The operand of a leaf, the value of a constant, or the index of a call in [`Graph::calls`].
    pub payload: Operand,
    pub block: Option<BlockId>,
    /// How many stores and calls precede it. A load may move to a user that has the same count.
    pub epoch: u32,
    pub line: u32,
    pub uses: u32,
    /// How many of the uses are as the address of a load or a store.
    pub address_uses: u32,
    pub memory: Memory,
}

pub struct Call {
    pub callee: Symbol,
    /// Where each input of the node goes.
    pub locations: Vec<Location>,
}

pub enum Exit {
    /// To the only successor, with a parallel copy of (phi, value) pairs.
    Jump(Vec<(NodeId, NodeId)>),
    /// By this node, which has a pattern.
    Branch(NodeId),
    Return(Option<NodeId>),
    TailCall(NodeId),
}

pub struct Block {
    pub nodes: Vec<NodeId>,
    pub exit: Exit,
    pub exit_line: u32,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub calls: Vec<Call>,
    /// The parameters that arrive in registers.
    pub parameters: Vec<(NodeId, Location)>,
    /// For each array of the frame, whether an offset from the stack pointer is likely to reach it.
    pub near_locals: Vec<bool>,
    /// The source variables of the nodes that have any.
    pub variables: FxHashMap<NodeId, Variables>,
    /// The source line of the function's head, or 0.
    pub head_line: u32,
}
