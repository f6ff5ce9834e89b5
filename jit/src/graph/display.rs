//! A graph as text, for `-XX:PrintGraph` and for tests. Blocks and values are numbered in the order shown.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;

use super::{BlockId, Graph, NodeId, Op, Order, Type};

struct Printer<'a> {
    graph: &'a Graph,
    values: SecondaryMap<NodeId, usize>,
    blocks: SecondaryMap<BlockId, usize>,
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let order = Order::new(self);
        let mut printer = Printer { graph: self, values: SecondaryMap::new(), blocks: SecondaryMap::new() };
        let nodes = |block: BlockId| self[block].phis.iter().chain(&self[block].nodes).copied();
        let values = order.blocks.iter().flat_map(|&block| nodes(block)).filter(|&node| self[node].ty != Type::Void);
        for (number, node) in values.enumerate() {
            printer.values[node] = number;
        }
        for (number, &block) in order.blocks.iter().enumerate() {
            printer.blocks[block] = number;
        }
        for &block in &order.blocks {
            write!(f, "b{}:", printer.blocks[block])?;
            for node in nodes(block) {
                printer.node(f, node)?;
            }
            for &successor in &self[block].successors {
                write!(f, " b{}", printer.blocks[successor])?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Printer<'_> {
    fn node(&self, f: &mut Formatter<'_>, id: NodeId) -> fmt::Result {
        let node = &self.graph[id];
        write!(f, "\n  ")?;
        if node.ty != Type::Void {
            write!(f, "v{} = ", self.values[id])?;
        }
        match node.op {
            Op::Binary(op) => write!(f, "{op:?}"),
            Op::Unary(op) => write!(f, "{op:?}"),
            Op::Compare(relation) => write!(f, "{relation:?}"),
            Op::Load(access) => write!(f, "Load({:?}+{})", access.kind, access.offset),
            Op::Store(access) => write!(f, "Store({:?}+{})", access.kind, access.offset),
            Op::Vector(op, lanes) => write!(f, "{op:?}({} {:?}s)", lanes.count, lanes.kind),
            Op::AfterCall { if_thrown, .. } => write!(f, "AfterCall({if_thrown:?})"),
            op => write!(f, "{op:?}"),
        }?;
        for &input in &node.inputs {
            self.value(f, input)?;
        }
        if let Some(place) = self.graph.frame_places.get(&id) {
            write!(f, " in the frame at {}", place.offset)?;
        }
        // The alternate form adds states and sites.
        if !f.alternate() {
            return Ok(());
        }
        if let Some(state) = node.state {
            write!(f, " [{state}")?;
            for &value in &self.graph[state].values {
                self.value(f, value)?;
            }
            write!(f, "]")?;
        }
        if let Some(site) = node.site
            && node.op.deoptimizes()
            && node.op != Op::Branch
        {
            write!(f, " in {} at {}", self.graph[site].method, self.graph[site].pc)?;
        }
        Ok(())
    }

    fn value(&self, f: &mut Formatter<'_>, id: NodeId) -> fmt::Result {
        match (self.graph[id].op, self.graph[id].ty) {
            (Op::Const(_), Type::Void) => write!(f, " _"),
            (Op::Const(0), Type::Ref) => write!(f, " null"),
            (Op::Const(bits), Type::Ref) => write!(f, " @{bits:x}"),
            (Op::Const(bits), Type::Float) => write!(f, " {:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::Double) => write!(f, " {:?}", f64::from_bits(bits as u64)),
            (Op::Const(bits), _) => write!(f, " {bits}"),
            (Op::VirtualRef(number), _) => write!(f, " #{number}"),
            (Op::Virtual { number, class, .. }, _) => write!(f, " #{number}={class}"),
            _ => write!(f, " v{}", self.values[id]),
        }
    }
}
